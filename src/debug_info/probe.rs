//! The code that follows a source, to have the compiler put answers in its debug info.
//!
//! Each question becomes a function. Its first parameter points to the type, its second to an array
//! as long as the type's alignment, and its third to an enum's integer. The answer is filed under the
//! type that the function really got, so a question that reaches another type does no harm.

/// The symbol of each such function holds this.
pub(super) const LAYOUT: &str = "kernelsmith_layout";
/// A variable whose type is what `char` stands for, for a compiler whose DWARF always says signed.
pub(super) const CHAR: &str = "kernelsmith_char";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// C, and OpenCL C.
    C,
    /// CUDA and HIP.
    Cxx,
}

/// For the compiler to include before the source. It defines the variable [`CHAR`].
#[cfg(feature = "cuda")]
pub(crate) const CHAR_PROBE: &str = "\
template <bool> struct kernelsmith_sign { typedef signed char kernelsmith_type; };
template <> struct kernelsmith_sign<false> { typedef unsigned char kernelsmith_type; };
__device__ kernelsmith_sign<((char)-1 < 0)>::kernelsmith_type kernelsmith_char;
";

/// Errors in the code for question `number` are reported under this file name.
pub(crate) fn marker(number: usize) -> String {
    format!("kernelsmith_question_{number}_")
}

pub(crate) fn code(dialect: Dialect, expressions: &[String]) -> String {
    let mut code = String::new();
    if dialect == Dialect::Cxx && !expressions.is_empty() {
        code += include_str!("probe.hpp");
    }
    for (number, expression) in expressions.iter().enumerate() {
        let marker = marker(number);
        let question = match dialect {
            Dialect::Cxx => format!(
                "__device__ void *{marker} = (void *)&decltype({LAYOUT}_of({expression}))::kernelsmith_ask;"
            ),
            Dialect::C => format!(
                "__attribute__((used)) void {LAYOUT}_{number}(__typeof__({expression}) *kernelsmith_type, \
                 char (*kernelsmith_alignment)[__alignof__(__typeof__({expression}))]) {{}}"
            ),
        };
        code += &format!("#line 1 \"{marker}\"\n{question}\n");
    }
    code
}

/// The start of the name of the variable that holds a lookup's answer. The lookup's number follows.
const LOOKUP_VARIABLE: &str = "kernelsmith_value_";

/// Something that a build script names, and whose meaning only the compiler knows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lookup {
    /// It becomes a variable with that type and value.
    Constant(String),
    /// It becomes a variable that points to the type.
    Type(String),
}

impl Lookup {
    /// Errors in the code for lookup `number` are reported under this file name.
    pub fn marker(number: usize) -> String {
        format!("kernelsmith_lookup_{number}_")
    }

    pub fn code(&self, dialect: Dialect, number: usize) -> String {
        let variable = format!("{LOOKUP_VARIABLE}{number}");
        let line = format!(
            "#line 1 \"{}\"\n__attribute__((used))",
            Self::marker(number)
        );
        let definition = match (self, dialect) {
            (Self::Type(name), _) => format!("__typeof__({name}) *{variable} = 0;"),
            (Self::Constant(name), Dialect::Cxx) => {
                format!("__typeof__({name}) {variable} = ({name});")
            }
            // The comma drops an address space from the type.
            (Self::Constant(name), Dialect::C) => {
                format!("__typeof__((void)0, {name}) {variable} = ({name});")
            }
        };
        match dialect {
            // nvcc also reads the file for the host, where the name may not exist.
            Dialect::Cxx => format!(
                "#if defined(__CUDA_ARCH__) || !defined(__NVCC__)\n{line} __attribute__((device)) {definition}\n#endif\n"
            ),
            Dialect::C => format!(
                "#ifdef __OPENCL_C_VERSION__\n{line} __constant {definition}\n#else\n{line} {definition}\n#endif\n"
            ),
        }
    }
}

/// The number of the lookup whose answer this variable holds. The symbol of a `const` one is mangled.
pub(super) fn lookup_number(symbol: &str) -> Option<usize> {
    let (_, rest) = symbol.split_once(LOOKUP_VARIABLE)?;
    rest.trim_end_matches('E').parse().ok()
}
