//! Launchers that call `cudarc`.

use super::names::Scope;
use super::signatures::Param;
use super::structs::RustTypes;
use super::types::Type;

/// What a parameter cannot be called in a launcher.
const RESERVED: &str = "config function stream Err None Ok Some Value";

pub(super) fn support(types: &RustTypes<'_>) -> String {
    let mut code = format!("\n{}", include_str!("cudarc_support.rs.in"));
    for (_, name) in &types.named {
        code += &format!(
            "
// SAFETY: it has the device's layout, and zero is a value of each field.
unsafe impl driver::DeviceRepr for {name} {{}}
unsafe impl driver::ValidAsZeroBits for {name} {{}}
"
        );
    }
    code
}

/// The type, and the start of its `impl`.
pub(super) fn module_type(name: &str, embedded: &str, kernels: usize) -> String {
    format!(
        "#[derive(Debug)]
pub struct {name} {{
    loaded: Loaded,
}}

impl {name} {{
    /// Loads the code that best suits the context's device and the driver.
    pub fn load(context: &Arc<CudaContext>) -> Result<Self, Error> {{
        Ok(Self {{ loaded: Loaded::new(context, &{embedded}, {kernels})? }})
    }}

    /// The code that was loaded.
    pub fn code(&self) -> &'static CodeObject {{
        self.loaded.code
    }}

    /// A kernel's function, as for setting its attributes. It takes the names that [`CodeObject::kernel`] takes.
    pub fn function(&self, name: &str) -> Result<CudaFunction, Error> {{
        let symbol = self.loaded.code.kernel(name).map_or(name, |kernel| kernel.name());
        self.loaded.load_function(symbol)
    }}
"
    )
}

pub(super) fn method(
    types: &RustTypes<'_>,
    index: usize,
    symbols: &str,
    name: &str,
    shown: &str,
    params: &[Param],
) -> String {
    let (mut declared, mut borrows, mut args) = (String::new(), String::new(), String::new());
    for (param, name) in params.iter().zip(Scope::new(RESERVED).take_params(params)) {
        let Type::Pointer { target, is_const } = &param.kind else {
            declared += &format!("        {name}: {},\n", types.spell(&param.kind));
            args += &format!(".arg(&Value({name}))");
            continue;
        };
        let element = match target.as_deref() {
            // `cudarc` has no slices of pointers or of arrays.
            Some(Type::Pointer { .. }) => "<Element = u64>".into(),
            Some(Type::Array(..)) | None => String::new(),
            Some(target) => format!("<Element = {}>", types.spell(target)),
        };
        let (bound, access) = if *is_const {
            ("&impl Buffer", "read")
        } else {
            ("&mut impl BufferMut", "write")
        };
        declared += &format!("        {name}: {bound}{element},\n");
        borrows += &format!("        let {name} = {name}.__{access}(stream);\n");
        args += &format!(".arg(&Value({name}.address))");
    }
    format!(
        "
    /// Launches {shown}.
    ///
    /// # Safety
    ///
    /// With these arguments and this configuration, the kernel must stay within its buffers and be free of races.
    pub unsafe fn {name}(
        &self,
        stream: &CudaStream,
        config: LaunchConfig,
{declared}    ) -> Result<(), Error> {{
        let function = self.loaded.prepare({index}, {symbols}, {name:?}, config)?;
{borrows}        unsafe {{ stream.launch_builder(function){args}.launch(config) }}.map_err(Error::Driver)?;
        Ok(())
    }}
"
    )
}
