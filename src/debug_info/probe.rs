//! The code that follows a source, to have the compiler put answers in its debug info.
//!
//! Each question becomes a function. Its first parameter points to the type, its second to an array
//! as long as the type's alignment, and its third to an enum's integer. The fourth points to an array of
//! two if the type is copied as plain bytes. The answer is filed under the type that the function
//! really got, so a question that reaches another type does no harm.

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
    /// Any of them, or C++, as the host's compiler sees it.
    Host,
}

/// C++ passes a class by address if copying or destroying it runs code, or if it can be neither copied nor moved.
const HOST_PRELUDE: &str = "\
#ifdef __cplusplus
#define KERNELSMITH_IS_BYTES(T) (__is_trivially_copyable(T) && __is_trivially_constructible(T, T &&))
#else
#define KERNELSMITH_IS_BYTES(T) 1
#endif
";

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
    if !expressions.is_empty() {
        code += match dialect {
            Dialect::C => "",
            Dialect::Cxx => include_str!("probe.hpp"),
            Dialect::Host => HOST_PRELUDE,
        };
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
            // A type that is local to the file makes the function local too, and the optimizer would drop it.
            Dialect::Host => format!(
                "typedef __typeof__({expression}) {marker}; \
                 __attribute__((used)) void {LAYOUT}_{number}({marker} *kernelsmith_type, \
                 char (*kernelsmith_alignment)[__alignof__({marker})], \
                 void *kernelsmith_number, char (*kernelsmith_copy)[1 + KERNELSMITH_IS_BYTES({marker})]) {{}}"
            ),
        };
        code += &format!("#line 1 \"{marker}\"\n{question}\n");
    }
    code
}

/// The start of the name of the variable that holds a lookup's answer. The lookup's number follows.
const LOOKUP_VARIABLE: &str = "kernelsmith_value_";

/// The start of the name of a variable that points to a host function. The function's name follows.
pub(super) const FUNCTION_VARIABLE: &str = "kernelsmith_function_";

/// A name whose meaning only the compiler knows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lookup {
    /// It becomes a variable with that type and value.
    Constant(String),
    /// It becomes a variable that points to the type.
    Type(String),
    /// A host function, for a host compiler that writes no DWARF. It becomes a variable that can point to it.
    Function(String),
}

impl Lookup {
    /// Errors in the code for lookup `number` are reported under this file name.
    pub fn marker(number: usize) -> String {
        format!("kernelsmith_lookup_{number}_")
    }

    pub fn code(&self, dialect: Dialect, number: usize) -> String {
        let variable = format!("{LOOKUP_VARIABLE}{number}");
        let line = format!("#line 1 \"{}\"", Self::marker(number));
        if dialect == Dialect::C {
            let definition = format!("__attribute__((used)) {}", self.in_c(&variable));
            return format!(
                "#ifdef __OPENCL_C_VERSION__\n{line}\n__constant {definition}\n#else\n{line}\n{definition}\n#endif\n"
            );
        }
        // nvcc also reads the file for the host, where the name may not exist.
        let definition = self.in_cxx(&variable);
        let helpers = match self {
            Self::Function(_) => include_str!("plain_function.hpp"),
            _ => "",
        };
        format!(
            "#if defined(__CUDA_ARCH__) || !defined(__NVCC__)\n{helpers}{line}\n{definition}\n#endif\n"
        )
    }

    fn in_c(&self, variable: &str) -> String {
        match self {
            // The comma drops an address space from the type.
            Self::Constant(name) => format!("__typeof__((void)0, {name}) {variable} = ({name});"),
            Self::Type(name) | Self::Function(name) => {
                format!("__typeof__({name}) *{variable} = 0;")
            }
        }
    }

    /// Only standard C++, since nvcc has none of gcc's extensions on Windows.
    fn in_cxx(&self, variable: &str) -> String {
        match self {
            Self::Constant(name) => format!("__device__ auto {variable} = ({name});"),
            Self::Type(name) => format!(
                "using {variable}_type = {name}; __device__ {variable}_type *{variable} = 0;"
            ),
            Self::Function(name) => format!(
                "static_assert(decltype(kernelsmith_plain_function(::{name}))::kernelsmith_value, \"\"); \
                 __device__ decltype(::{name}) *{FUNCTION_VARIABLE}{name} = 0;"
            ),
        }
    }
}

/// The number of the lookup whose answer this variable holds. The symbol of a `const` one is mangled.
pub(super) fn lookup_number(symbol: &str) -> Option<usize> {
    let (_, rest) = symbol.split_once(LOOKUP_VARIABLE)?;
    rest.trim_end_matches('E').parse().ok()
}
