//! Launchers that call the CUDA driver or HIP, through `kernelsmith::driver`.

use super::method::{Method, Passing};
use super::rust_types::TypeNames;
use super::wanted::Wanted;
use crate::product::rust::static_name;

const RUNTIME: &str = "::kernelsmith::driver";

/// The type of a module, and the start of its `impl`.
pub(super) fn module_type(name: &str, wanted: &Wanted, module: &str) -> String {
    let entry = |vendor: &str, module: &str| {
        format!(
            "({RUNTIME}::Vendor::{vendor}, &embedded::{})",
            static_name(module)
        )
    };
    let own_vendor = if wanted.origin.is_amd {
        "Amd"
    } else {
        "Nvidia"
    };
    let mut modules = vec![entry(own_vendor, module)];
    if let Some(twin) = wanted.origin.amd_twins.get(module) {
        modules.push(entry("Amd", twin));
    }
    let modules = modules.join(", ");
    format!(
        "#[derive(Debug)]
pub struct {name} {{
    loaded: {RUNTIME}::__Loaded,
}}

impl {name} {{
    /// Loads the code that best suits the thread's current device and its driver.
    pub fn load() -> Result<Self, {RUNTIME}::Error> {{
        Ok(Self {{ loaded: {RUNTIME}::__Loaded::new(&[{modules}], Self::__KERNELS)? }})
    }}

    /// The code that was loaded.
    pub fn code(&self) -> &'static ::kernelsmith::CodeObject {{
        self.loaded.code()
    }}

    /// Whose GPU it was loaded for.
    pub fn vendor(&self) -> {RUNTIME}::Vendor {{
        self.loaded.vendor()
    }}

    /// The `CUmodule` or the `hipModule_t`, for what the methods do not cover. It lives as long as `self`.
    pub fn module(&self) -> *mut ::core::ffi::c_void {{
        self.loaded.module()
    }}
"
    )
}

pub(super) fn launcher(method: &Method, names: &TypeNames) -> String {
    let mut declared = String::new();
    for leading in &method.leading {
        declared += &format!("        {leading},\n");
    }
    let mut args = Vec::new();
    for param in &method.params {
        let name = &param.name;
        let (borrow, reference) = match param.passing {
            Passing::Value => ("", format!("&{name}")),
            Passing::ConstPointer => ("&", name.clone()),
            Passing::MutablePointer => ("&mut ", format!("&*{name}")),
        };
        declared += &format!("        {name}: {borrow}{},\n", names.spell(&param.kind));
        args.push(format!("{RUNTIME}::__argument({reference})"));
    }
    let head = method.head();
    let kernel = &method.kernel;
    let args = args.join(", ");
    format!(
        "    ///
    /// # Safety
    ///
    /// Each address must be one on the module's device, and stay valid until the kernel has ended. With these arguments
    /// and this configuration, the kernel must stay within its buffers and be free of races.
    pub unsafe fn {head}(
        &self,
        stream: {RUNTIME}::Stream,
        config: {RUNTIME}::Launch,
{declared}    ) -> Result<(), {RUNTIME}::Error> {{
        let kernel = {kernel};
        unsafe {{ self.loaded.launch(kernel, stream, config, &mut [{args}]) }}
    }}
"
    )
}

/// `entry` is the variable's `launch::__Variable`.
pub(super) fn variable(name: &str, kind: &str, is_const: bool, entry: &str) -> String {
    let is_mutable = !is_const;
    format!(
        "    pub fn {name}(&self) -> {RUNTIME}::Variable<'_, {kind}, {is_mutable}> {{
        unsafe {{ {RUNTIME}::Variable::__new(&self.loaded, {entry}) }}
    }}
"
    )
}
