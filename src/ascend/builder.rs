//! The settings of an Ascend build.

use std::path::{Path, PathBuf};

use super::opc_options::{MAX_TILING_KEYS, OpcOptions};
use crate::AscendCore;
use crate::pipeline::{Request, kernel_builder};

/// Compiles an Ascend C operator, with an object for each variant and SoC, or plain kernels, with one for each SoC.
///
/// It has been compared with CANN's own scripts and real outputs, but has not yet been run with a real compiler.
///
/// ```no_run
/// kernelsmith::AscendKernel::new("add")
///     .op("AddCustom", "autogen")
///     .file("op_kernel/add_custom.cpp")
///     .tiling_lib("op_host/libcust_opmaster_rt2.0.so")
///     .archs(["ascend910b", "ascend310p"])
///     .compile()?;
/// # Ok::<(), kernelsmith::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct AscendKernel {
    pub(super) request: Request,
    pub(super) cann_path: Option<PathBuf>,
    pub(super) operators: Vec<Operator>,
    /// `None` for those beside the op-info ini.
    pub(crate) source_maps: Option<Vec<PathBuf>>,
    /// A source that need not exist where a source map names others, as CANN's script allows.
    pub(crate) nominal_source: Option<PathBuf>,
    pub(super) tiling_lib: Option<PathBuf>,
    pub(super) ops_info_json: Option<PathBuf>,
    pub(super) opc: OpcOptions,
    pub(super) adapter_only: bool,
    /// Whether the adapter's sources and headers are written with it.
    pub(super) copies_sources: bool,
    pub(super) keep_work: bool,
    pub(super) core: Option<AscendCore>,
    pub(super) asc_syntax: Option<bool>,
}

impl AscendKernel {
    /// `name` is an identifier, and is the module's name too.
    pub fn new(name: impl AsRef<str>) -> Self {
        Self {
            request: Request::new(name.as_ref()),
            cann_path: None,
            operators: Vec::new(),
            source_maps: None,
            nominal_source: None,
            tiling_lib: None,
            ops_info_json: None,
            opc: OpcOptions::default(),
            adapter_only: false,
            copies_sources: true,
            keep_work: false,
            core: None,
            asc_syntax: None,
        }
    }

    /// Uses the CANN toolkit in this directory, whatever `ASCEND_HOME_PATH` says.
    pub fn cann_path(&mut self, dir: impl AsRef<Path>) -> &mut Self {
        self.cann_path = Some(dir.as_ref().into());
        self
    }

    /// Builds this operator with opc. `path` is one op-info ini, or the directory that holds one for each SoC.
    ///
    /// CANN's side files are read from the same directory.
    pub fn op(&mut self, op_type: impl AsRef<str>, path: impl AsRef<Path>) -> &mut Self {
        self.operators.push(Operator {
            op_type: op_type.as_ref().into(),
            path: path.as_ref().into(),
        });
        self
    }

    /// Takes each SoC's source from this `*_custom_source_files.ini`, and not from those beside the op-info ini.
    pub fn source_map(&mut self, ini: impl AsRef<Path>) -> &mut Self {
        self.source_maps = Some(vec![ini.as_ref().into()]);
        self
    }

    /// The operator's tiling library, built for the machine that runs the build, since opc loads it.
    pub fn tiling_lib(&mut self, library: impl AsRef<Path>) -> &mut Self {
        self.tiling_lib = Some(library.as_ref().into());
        self
    }

    /// Gives opc this op-info JSON, and not the one derived from the ini.
    pub fn ops_info_json(&mut self, json: impl AsRef<Path>) -> &mut Self {
        self.ops_info_json = Some(json.as_ref().into());
        self
    }

    /// Compiles only these tiling keys, 4096 at most. A variant that has none of them is left out.
    pub fn tiling_keys(&mut self, keys: impl IntoIterator<Item = u64>) -> &mut Self {
        self.opc
            .tiling_keys
            .extend(keys.into_iter().take(16 * MAX_TILING_KEYS));
        self
    }

    /// Adds one of opc's debug items, such as `oom` or `dump_cce`, or a list of them.
    ///
    /// The items are `oom`, `dump_cce`, `dump_bin`, `dump_loc`, `ccec_O0`, `ccec_g`, `check_flag`
    /// and `sanitizer`.
    pub fn debug_config(&mut self, items: impl AsRef<str>) -> &mut Self {
        self.opc.add_debug(items.as_ref());
        self
    }

    /// Also builds each variant as `<name>_relocatable`.
    pub fn relocatable(&mut self, relocatable: bool) -> &mut Self {
        self.opc.relocatable = relocatable;
        self
    }

    /// Builds only deterministic code, or none. By default opc builds both for an operator that has both.
    pub fn deterministic(&mut self, deterministic: bool) -> &mut Self {
        self.opc.deterministic = Some(deterministic);
        self
    }

    /// Passes one argument to opc itself, such as `--op_debug_level=1`.
    ///
    /// opc runs in a directory of its own, so give absolute paths.
    pub fn opc_flag(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.opc.flags.push(text.as_ref().into());
        self
    }

    /// Compiles and embeds nothing, and writes the `dynamic` directory from which CANN compiles at run time.
    ///
    /// No opc runs, so its settings, such as `tiling_lib` and `tiling_keys`, are refused.
    pub fn adapter_only(&mut self, only: bool) -> &mut Self {
        self.adapter_only = only;
        self
    }

    /// Keeps opc's work directory `<Op>_<soc>` among the outputs, as `dump_cce` does. opc then runs in every build.
    pub fn keep_work(&mut self, keep: bool) -> &mut Self {
        self.keep_work = keep;
        self
    }

    /// The cores of a plain kernel. The default is `Vector` on SoCs whose cores are split, and else `AiCore`.
    pub fn core(&mut self, core: AscendCore) -> &mut Self {
        self.core = Some(core);
        self
    }

    /// Whether plain kernels get bisheng's newer syntax, `--npu-arch`. By default only `.asc` files do.
    pub fn asc_syntax(&mut self, newer: bool) -> &mut Self {
        self.asc_syntax = Some(newer);
        self
    }

    /// The build of this operator's adapter and of nothing else, as CANN's script writes it.
    #[cfg(feature = "cli")]
    pub(crate) fn bare_adapter(&self) -> Self {
        let opc = OpcOptions::default();
        Self {
            adapter_only: true,
            copies_sources: false,
            tiling_lib: None,
            keep_work: false,
            opc,
            ..self.clone()
        }
    }
}

kernel_builder!(AscendKernel);

/// What `op` names.
#[derive(Clone, Debug)]
pub(super) struct Operator {
    pub op_type: String,
    /// An op-info ini, or the directory that holds one for each SoC.
    pub path: PathBuf,
}
