//! Device linking in a library, as `clang -fgpu-rdc --hip-link` does it. All files' device code
//! becomes one bundle, in an object that defines the symbols by which each file refers to it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::planner::{Planner, in_file_name};
use super::tools::{LLD_RESPONSE_FILE, add_host_target, llvm_step};
use crate::amdgpu::{bundle, relocatable, targets};
use crate::engine::{Arg, Graph, Hook, Step, Tool};
use crate::library::link::driver::Implied;
use crate::library::link::flags::LinkFlags;
use crate::library::link::search::LibrarySearch;
use crate::library::steps::Library;
use crate::util::{fs, text};
use crate::{Error, Result};

/// Each host object refers to the bundle and to its handle by undefined symbols that start with these.
const BUNDLE_SYMBOL: &str = "__hip_fatbin";
const HANDLE_SYMBOL: &str = "__hip_gpubin_handle";
const LINK_FLAGS: &str = "-flavor gnu -m elf64_amdgpu --no-undefined -shared -plugin-opt=-amdgpu-internalize-symbols -plugin-opt=O3 --lto-CGO3";
/// Defines the labels `handle` and `bundle`. The bundle's file name follows.
const ASSEMBLY_START: &str = ".section .note.GNU-stack,\"\",%progbits; .section .hip_gpubin_handle,\"aw\"; .p2align 3; handle: .zero 8; .section .hip_fatbin,\"a\"; .p2align 12; bundle: .incbin";
/// What [`symbol_definitions`] does, for a dry run or an export.
const WRITE_ASSEMBLY: &str = concat!(
    r#"out=$1 start=$2; shift 2; { printf '%s\n' "$start"; nm -u "$@" | sort -u | sed -n "#,
    r#"-e 's/.* \(__hip_fatbin.*\)/.globl \1; .hidden \1; \1 = bundle/p' "#,
    r#"-e 's/.* \(__hip_gpubin_handle.*\)/.globl \1; .hidden \1; \1 = handle/p'; } >"$out""#
);

/// A file of the link line that was compiled with `-fgpu-rdc`.
pub(super) struct RelocatableFile {
    path: PathBuf,
    is_archive: bool,
}

impl Planner<'_> {
    /// The archives and objects of the link line that the device link must get.
    pub(super) fn relocatable_libraries(
        &self,
        flags: &LinkFlags,
        implied: &Implied,
    ) -> Vec<RelocatableFile> {
        let search = LibrarySearch::new(self.cx.env, flags, &self.hip, &implied.dirs);
        let found = search.archives_and_objects(flags, &implied.libraries);
        let mut files = Vec::new();
        for path in text::unique(found.into_iter().map(|found| found.file)) {
            // The linker reports a file that is missing.
            let bytes = fs::read(&path).unwrap_or_default();
            if relocatable::has_bitcode(&bytes) {
                let is_archive = relocatable::is_archive(&bytes);
                files.push(RelocatableFile { path, is_archive });
            }
        }
        files
    }

    /// Replaces each target's bitcode with its one code object, and returns the host object that holds them.
    pub(super) fn add_device_link(
        &self,
        graph: &mut Graph,
        library: &Library<'_>,
        device_files: &mut [Vec<PathBuf>],
        host_objects: &[PathBuf],
        others: &[RelocatableFile],
    ) -> Result<PathBuf> {
        let name = &self.build.request.name;
        let dir = self.cx.work_dir.join("device-link");
        for (target, files) in self.targets.iter().zip(device_files.iter_mut()) {
            for (index, other) in others.iter().enumerate() {
                let extension = if other.is_archive { "a" } else { "bc" };
                let bitcode = dir.join(format!("{index}-{}.{extension}", in_file_name(target)));
                graph.steps.push(self.unbundle(other, target, &bitcode));
                files.push(bitcode);
            }
            let linked = dir.join(format!("{}.co", in_file_name(target)));
            graph.steps.push(self.link_device(target, files, &linked));
            *files = vec![linked];
        }
        let bundle = self.add_bundle(
            graph,
            name,
            &device_files.concat(),
            &self.shared_flags,
            &dir,
        )?;

        let assembly = dir.join("device-link.s");
        let mut users = host_objects.to_vec();
        users.extend(others.iter().map(|other| other.path.clone()));
        let step = write_assembly(&assembly, &bundle, &users);
        graph.steps.push(step);

        let object = dir.join("device-link.o");
        let label = format!("assemble the device code of {name}");
        let mut step = llvm_step(label, &self.toolchain.clang);
        add_host_target(&mut step, library);
        // `.incbin` finds the bundle on the include path.
        step.arg("-I").arg(Arg::path(&dir));
        step.inputs.files.push(bundle);
        step.arg("-c").input_arg(&assembly);
        step.arg("-o").output_arg(&object);
        graph.steps.push(step);
        Ok(object)
    }

    /// We take the bitcode out ourselves. The command does the same in a dry run or an export.
    fn unbundle(&self, file: &RelocatableFile, target: &str, output: &Path) -> Step {
        let bundler = Tool::unused(self.toolchain.prefix.join("bin/clang-offload-bundler"));
        let label = format!("unbundle {} for {target}", self.cx.env.show(&file.path));
        let mut step = Step::new(label, &bundler);
        let kind = if file.is_archive { "a" } else { "o" };
        step.args(["--unbundle", "--allow-missing-bundles", "--type", kind]);
        step.arg(format!("--targets={}", bundle::id(target)));
        step.arg("--input").input_arg(&file.path);
        step.arg("--output").output_arg(output);

        let input = file.path.clone();
        let target = target.to_owned();
        let file_name = fs::file_name(output);
        step.action.builtin = Some(Hook::new(move |scratch| {
            let bitcode = relocatable::unbundle(&fs::read(&input)?, &target);
            fs::write(&scratch.join(&file_name), bitcode)
        }));
        step
    }

    fn link_device(&self, target: &str, bitcode: &[PathBuf], output: &Path) -> Step {
        let label = format!("device-link {} for {target}", self.build.request.name);
        let mut step = llvm_step(label, &self.toolchain.lld);
        step.action.response_file = Some(LLD_RESPONSE_FILE);
        step.args(LINK_FLAGS.split(' '));
        step.arg(format!("-plugin-opt=mcpu={}", targets::processor(target)));
        step.arg("-o").output_arg(output);
        // Host code may launch any kernel of an archive.
        step.arg("--whole-archive").input_args(bitcode);
        step
    }
}

/// The step that writes assembly which embeds the bundle, and defines the host objects' symbols for it.
fn write_assembly(assembly: &Path, bundle: &Path, host_objects: &[PathBuf]) -> Step {
    let bundle_name = fs::file_name(bundle);
    // The bundle is named after the builder, so its name needs no escaping.
    let start = format!("{ASSEMBLY_START} \"{bundle_name}\"");
    let label = format!("list the users of {bundle_name}");
    let mut step = Step::new(label, &Tool::unused("sh"));
    step.args(["-c", WRITE_ASSEMBLY, "sh"])
        .output_arg(assembly)
        .arg(start.as_str())
        .input_args(host_objects);

    let file_name = fs::file_name(assembly);
    let host_objects = host_objects.to_vec();
    step.action.builtin = Some(Hook::new(move |scratch| {
        let definitions = symbol_definitions(&host_objects)?;
        fs::write(&scratch.join(&file_name), format!("{start}\n{definitions}"))
    }));
    step
}

/// A line of assembly for each symbol by which an object refers to the bundle or its handle.
fn symbol_definitions(host_objects: &[PathBuf]) -> Result<String> {
    let mut symbols = BTreeSet::new();
    for file in host_objects {
        let Some(undefined) = relocatable::undefined_symbols(&fs::read(file)?) else {
            return Err(Error::object(format!(
                "device linking needs 64-bit ELF objects, and {} is not one",
                file.display()
            )));
        };
        symbols.extend(undefined);
    }
    let mut text = String::new();
    for symbol in symbols {
        let label = if symbol.starts_with(BUNDLE_SYMBOL) {
            "bundle"
        } else if symbol.starts_with(HANDLE_SYMBOL) {
            "handle"
        } else {
            continue;
        };
        text += &format!(".globl {symbol}; .hidden {symbol}; {symbol} = {label}\n");
    }
    Ok(text)
}
