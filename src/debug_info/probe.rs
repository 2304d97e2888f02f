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
