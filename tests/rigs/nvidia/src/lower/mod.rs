//! Rewriting a kernel with the few instructions that ptoxide has.
//!
//! ptoxide has `add`, `sub`, `mul`, `and`, `or`, `not`, `shl` and `setp` on 32 and 64 bits, scalar loads and stores,
//! branches and barriers. Its registers have no type, and an instruction reads as many low bits as it needs.

mod floats;
mod instructions;
mod threads;
mod writer;

use std::collections::HashMap;

use crate::error::{Code, Result};
use crate::function::Config;
use crate::memory;
use crate::ptx::Kernel;
use crate::variables::Addresses;
pub use threads::Threads;
use writer::{Writer, emit};

/// The name of every rewritten kernel. ptoxide would take a kernel called `add` for an instruction.
pub const ENTRY: &str = "rig_kernel";

/// The operand that stands for each variable and special register.
type Names = HashMap<String, String>;

/// Offsets in ptoxide's global memory, which is the device's followed by these.
pub struct Report {
    /// A `u64` that counts the threads that ran to their end.
    pub finished: usize,
    /// A `u64` that counts the threads that ran into `trap`.
    pub trapped: usize,
    /// What the driver gives a cooperative launch for the barrier of its grid.
    workspace: usize,
    pub end: usize,
}

impl Report {
    pub fn after(device_bytes: usize) -> Self {
        Self {
            finished: device_bytes,
            trapped: device_bytes + 8,
            workspace: device_bytes + 16,
            end: device_bytes + 24,
        }
    }
}

/// What an instruction may refer to.
struct Scope<'a> {
    names: Names,
    threads: &'a Threads,
}

/// A module with the kernel alone, for one launch.
pub fn lower(
    kernel: &Kernel,
    variables: &Addresses,
    config: Config,
    threads: &Threads,
    report: &Report,
) -> Result<String> {
    let mut out = Writer::default();
    let mut names = launch_names(config, report);
    for (name, address) in variables.iter().chain(&kernel.shared.offsets) {
        names.insert(name.clone(), address.to_string());
    }
    threads.start(&mut out, &mut names);
    let mut scope = Scope { names, threads };
    for statement in &kernel.statements {
        if let Some(label) = statement.strip_suffix(':') {
            out.label(label);
        } else if let Some(declaration) = statement.strip_prefix(".reg") {
            declare_registers(&mut out, &mut scope.names, declaration);
        } else if statement.starts_with('.') {
            out.statement(statement);
        } else if lower_guarded(&mut out, &scope, statement).is_none() {
            return Err(
                Code::IllegalInstruction.because(format!("the rig cannot run `{statement}`"))
            );
        }
    }
    out.label(instructions::EXIT);
    count_thread(&mut out, report.finished);
    threads.finish(&mut out);
    out.label(instructions::TRAP);
    count_thread(&mut out, report.trapped);
    emit!(out, "ret");

    // ptoxide takes each parameter's size from the argument that it is given.
    let params: Vec<_> = kernel
        .params
        .iter()
        .map(|param| format!(".param .b8 {}", param.name))
        .collect();
    Ok(format!(
        ".entry {ENTRY}({})\n{{\n{}}}\n",
        params.join(", "),
        out.finish()
    ))
}

/// The special registers that the driver fills.
fn launch_names(config: Config, report: &Report) -> Names {
    // `this_grid().sync()` finds the workspace in two registers, and traps if they are 0.
    let workspace = if config.is_cooperative {
        memory::BASE + report.workspace as u64
    } else {
        0
    };
    Names::from([
        ("%envreg1".into(), (workspace >> 32).to_string()),
        ("%envreg2".into(), (workspace as u32).to_string()),
        ("%dynamic_smem_size".into(), config.shared_bytes.to_string()),
    ])
}

/// `declaration` is `.b32 %r<9>`, or `.b16 low,high` in inline assembly.
fn declare_registers(out: &mut Writer, names: &mut Names, declaration: &str) {
    let words = declaration
        .split([' ', ','])
        .filter(|word| !word.is_empty());
    for name in words.skip(1) {
        if name.starts_with('%') || name.contains('<') {
            out.declare(&[name]);
        } else {
            // ptoxide would take a name such as `max` for an instruction.
            let register = format!("%rig_named_{name}");
            out.declare(&[&register]);
            names.insert(name.to_owned(), register);
        }
    }
}

fn count_thread(out: &mut Writer, counter: usize) {
    let address = out.compute("mov.u64", &[&counter.to_string()]);
    let count = out.compute("ld.global.u64", &[&format!("[{address}]")]);
    emit!(out, "add.u64 {count}, {count}, 1");
    emit!(out, "st.global.u64 [{address}], {count}");
}

/// `@%p1 INSTRUCTION` becomes a branch around what the instruction turns into.
fn lower_guarded(out: &mut Writer, scope: &Scope<'_>, statement: &str) -> Option<()> {
    let Some(guarded) = statement.strip_prefix('@') else {
        return instructions::lower(out, scope, statement);
    };
    let (guard, instruction) = guarded.split_once(' ')?;
    let predicate = instructions::resolve(&scope.names, guard.trim_start_matches('!'));
    let skip = out.new_label();
    if guard.starts_with('!') {
        emit!(out, "@{predicate} bra {skip}");
    } else {
        emit!(out, "@!{predicate} bra {skip}");
    }
    instructions::lower(out, scope, instruction)?;
    out.label(&skip);
    Some(())
}
