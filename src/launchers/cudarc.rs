//! Launchers that call `cudarc`.

use super::method::{Method, Passing, RustParam};
use super::rust_types::{RustType, RustTypes, TypeNames};

/// The traits and types that all builders share.
pub(super) const SUPPORT: &str = concat!(
    include_str!("cudarc/buffers.rs.in"),
    include_str!("cudarc/launch.rs.in"),
    include_str!("cudarc/variable.rs.in"),
);
/// Those of them that users name.
pub(super) const PUBLIC_SUPPORT: &str =
    "Buffer, BufferMut, ElementOf, InPlace, InPlaceOutput, Launch, StructPointers, Variable";

/// The vendor's pairs of halves, for which a buffer of single ones will do.
const PAIRS: [&str; 2] = ["__half2", "__nv_bfloat162"];

/// The `ElementOf` of each pair of halves.
pub(super) fn pair_impls(types: &RustTypes, names: &TypeNames) -> String {
    let mut code = String::new();
    for index in 0..types.items.len() {
        if let Some(half) = half_of_pair(types, &RustType::Item(index)) {
            let pair = &names.items[&index];
            code += &format!(
                "\nimpl ElementOf<{pair}> for {pair} {{}}\nimpl ElementOf<{pair}> for {half} {{}}\n"
            );
        }
    }
    code
}

fn half_of_pair<'a>(types: &'a RustTypes, kind: &RustType) -> Option<&'a str> {
    let RustType::Item(index) = kind else {
        return None;
    };
    let item = &types.items[*index];
    match &item.fields().first()?.kind {
        RustType::Plain(half)
            if PAIRS.contains(&item.cpp_name.as_str()) && half.starts_with("::half") =>
        {
            Some(half)
        }
        _ => None,
    }
}

/// The type, and the start of its `impl`.
pub(super) fn module_type(name: &str, embedded: &str) -> String {
    format!(
        "#[derive(Debug)]
pub struct {name} {{
    loaded: Loaded,
}}

impl {name} {{
    /// Loads the code that best suits the context's device and the driver.
    pub fn load(context: &Arc<CudaContext>) -> Result<Self, Error> {{
        Ok(Self {{ loaded: Loaded::new(context, &{embedded}, Self::__KERNELS)? }})
    }}

    /// The code that was loaded.
    pub fn code(&self) -> &'static CodeObject {{
        self.loaded.code
    }}

    /// The loaded module, for what the methods do not cover.
    pub fn module(&self) -> &Arc<CudaModule> {{
        &self.loaded.module
    }}

    /// A kernel's function, as for asking its occupancy. It takes the names that [`CodeObject::kernel`] takes.
    pub fn function(&self, name: &str) -> Result<CudaFunction, Error> {{
        let symbol = self.loaded.code.kernel(name).map_or(name, |kernel| kernel.name());
        self.loaded.load_function(symbol)
    }}
"
    )
}

pub(super) fn launcher(method: &Method, types: &RustTypes, names: &TypeNames) -> String {
    let mut declared = String::new();
    for leading in &method.leading {
        declared += &format!("        {leading},\n");
    }
    let mut borrows = String::new();
    let mut args = Vec::new();
    for RustParam {
        name,
        kind,
        passing,
    } in &method.params
    {
        let (bound, access) = match passing {
            Passing::ConstPointer => ("&impl Buffer", "read"),
            Passing::MutablePointer => ("&mut impl BufferMut", "write"),
            Passing::Value => {
                declared += &format!("        {name}: {},\n", names.spell(kind));
                args.push(format!("__argument(&{name})"));
                continue;
            }
        };
        borrows += &format!("        let {name} = {name}.__{access}(stream);\n");
        let target = match kind {
            RustType::Pointer(target) => target.as_deref(),
            _ => None,
        };
        let element = match target {
            // `cudarc` has no slices of pointers or of arrays.
            Some(RustType::Pointer(_)) => "<Element = u64>".into(),
            Some(RustType::Array(..)) | None => String::new(),
            Some(pair) if half_of_pair(types, pair).is_some() => {
                let pair = names.spell(pair);
                borrows += &format!("        {name}.check_alignment::<{pair}>({name:?})?;\n");
                format!("<Element: ElementOf<{pair}>>")
            }
            Some(target) => format!("<Element = {}>", names.spell(target)),
        };
        declared += &format!("        {name}: {bound}{element},\n");
        args.push(format!("__argument(&{name}.address)"));
    }
    let head = method.head();
    let kernel = &method.kernel;
    let args = args.join(", ");
    format!(
        "    ///
    /// # Safety
    ///
    /// With these arguments and this configuration, the kernel must stay within its buffers and be free of races.
    pub unsafe fn {head}(
        &self,
        stream: &CudaStream,
        config: impl ::core::convert::Into<Launch>,
{declared}    ) -> Result<(), Error> {{
        let kernel = self.loaded.prepare({kernel}, config.into())?;
{borrows}        unsafe {{ kernel.launch(stream, &mut [{args}]) }}
    }}
"
    )
}

/// `entry` is the variable's `launch::__Variable`.
pub(super) fn variable(name: &str, kind: &str, is_const: bool, entry: &str) -> String {
    let is_mutable = !is_const;
    format!(
        "    pub fn {name}(&self) -> Variable<'_, {kind}, {is_mutable}> {{
        Variable::new(&self.loaded, {entry})
    }}
"
    )
}
