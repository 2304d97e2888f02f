//! The files that tell lld what to keep. They name the kernels, which are known only once the
//! sources are compiled, so a step of their own writes them.

use std::path::{Path, PathBuf};

use super::planner::Planner;
use crate::amdgpu::bitcode;
use crate::engine::{Arg, Hook, Step, Tool};
use crate::util::{fs, text};
use crate::{Error, Result};

/// What [`KeepLists::write`] does, for a dry run or an export.
const LIST_KERNELS: &str = concat!(
    r#"options=$1 script=$2 clang=$3 hsa_only=$4 variables=$5; shift 5; "#,
    r#"for file; do "$clang" -target amdgcn-amd-amdhsa -nogpulib -w -S -emit-llvm -Xclang -disable-llvm-passes "#,
    r#""$file" -o -; done | sed -n 's/^define .*amdgpu_kernel [^@]*@\([^(]*\)(.*/-u \1/p' >"$options"; "#,
    r#"{ echo "{ $variables"; $hsa_only || sed 's/^-u \(.*\)/global: \1;/' "$options"; echo 'local: *; };'; } >"$script""#,
);

#[derive(Clone)]
pub(super) struct KeepLists {
    /// A `-u` option for each kernel, without which lld drops its code.
    pub response_file: PathBuf,
    /// The symbols that stay when minimizing. Descriptors stay without being named.
    pub version_script: PathBuf,
}

impl KeepLists {
    pub fn in_dir(dir: &Path) -> Self {
        Self {
            response_file: dir.join("kernels.rsp"),
            version_script: dir.join("exports.map"),
        }
    }

    /// Writes both files in a step's scratch directory. `variables` is a piece of the version script.
    fn write(
        &self,
        scratch: &Path,
        bitcode: &[PathBuf],
        variables: &str,
        hsa_only: bool,
    ) -> Result<()> {
        let mut options = String::new();
        let mut script = format!("{{ {variables}\n");
        for file in bitcode {
            for name in kernels_in(file)? {
                let escaped = name.replace('\\', "\\\\").replace('"', "\\\"");
                options += &format!("-u \"{escaped}\"\n");
                // Only HIP needs a kernel's function symbol.
                if !hsa_only {
                    // A version script has no escapes, but `?` matches any character.
                    let pattern = name.replace(['"', '\\', '[', '*'], "?");
                    script += &format!("global: \"{pattern}\";\n");
                }
            }
        }
        script += "local: *; };\n";
        fs::write(&scratch.join(fs::file_name(&self.response_file)), options)?;
        fs::write(&scratch.join(fs::file_name(&self.version_script)), script)
    }
}

fn kernels_in(file: &Path) -> Result<Vec<String>> {
    bitcode::kernel_names(&fs::read(file)?).ok_or_else(|| {
        Error::object(format!("{} is not LLVM bitcode", file.display()))
            .help("remove any flag that changes the kind of output")
    })
}

impl Planner<'_> {
    /// The step that writes `lists`.
    pub(super) fn list_kernels(
        &self,
        label: &str,
        bitcode: &[PathBuf],
        lists: &KeepLists,
    ) -> Result<Step> {
        let variables = self.variables_in_version_script()?;
        let hsa_only = self.build.hsa_only;

        let mut step = Step::new(format!("list the kernels of {label}"), &Tool::unused("sh"));
        step.args(["-c", LIST_KERNELS, "sh"])
            .output_arg(&lists.response_file)
            .output_arg(&lists.version_script)
            .arg(Arg::path(&self.toolchain.clang.tool.program))
            .arg(hsa_only.to_string())
            .arg(variables.as_str())
            .input_args(bitcode);

        let bitcode = bitcode.to_vec();
        let lists = lists.clone();
        step.action.builtin = Some(Hook::new(move |scratch| {
            lists.write(scratch, &bitcode, &variables, hsa_only)
        }));
        Ok(step)
    }

    /// `global: NAME; ` for each `export_symbol`.
    fn variables_in_version_script(&self) -> Result<String> {
        let mut variables = String::new();
        // lld then gets no version script, and keeps every symbol.
        if !self.build.is_minimized() {
            return Ok(variables);
        }
        for name in &self.build.exported {
            if !text::is_identifier(name) {
                return Err(Error::input(format!(
                    "export_symbol(): `{name}` is not a symbol's name"
                )));
            }
            variables += &format!("global: {name}; ");
        }
        Ok(variables)
    }
}
