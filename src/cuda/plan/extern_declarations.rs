//! Guessing from the text of a file whether it declares an extern device variable.
//!
//! A wrong yes costs only a compile, so a declaration that could be either counts as a variable's.

use crate::util::os::find_bytes;

const MEMORY_SPACES: [&str; 3] = ["__constant__", "__device__", "__managed__"];

pub(super) fn has_extern_variable(text: &[u8]) -> bool {
    // In a build script, which is not optimized, this is much quicker than taking the text apart.
    let has = |word: &str| find_bytes(text, word.as_bytes()).is_some();
    if !has("extern") || !MEMORY_SPACES.into_iter().any(has) {
        return false;
    }
    let text = without_comments(&String::from_utf8_lossy(text));
    // A declaration may span lines, and a directive ends with its line.
    let mut code = String::new();
    for line in text.replace("\\\n", "").replace("\\\r\n", "").lines() {
        if line.trim_start().starts_with('#') {
            code += &format!("{line};");
        } else {
            code += &format!("{line} ");
        }
    }
    code.split([';', '{', '}']).any(is_extern_variable)
}

fn is_extern_variable(statement: &str) -> bool {
    if !statement.contains("extern") {
        return false;
    }
    let words: Vec<_> = statement
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .collect();
    if !words.contains(&"extern") {
        return false;
    }
    if words.contains(&"__constant__") || words.contains(&"__managed__") {
        return true;
    }
    // Most `extern __device__` are functions. An `extern __shared__` array is sized by the launch.
    words.contains(&"__device__") && !words.contains(&"__shared__") && !is_function(statement)
}

/// Whether a declaration ends with a list of parameters.
fn is_function(declaration: &str) -> bool {
    let declaration = declaration.trim_end().trim_end_matches("noexcept");
    let Some(open) = declaration.trim_end().strip_suffix(')') else {
        // `#define API extern "C" __device__` leaves the parameters to its users.
        return declaration.contains("#define") && declaration.contains("\"C\"");
    };
    let before_list = open.rsplit_once('(').unwrap_or_default().0;
    // As `__attribute__((aligned(16)))` and `__align__(16)` do.
    let ends_with_attribute = open.ends_with(')') || before_list.ends_with("__");
    // As in `int (*f)(int)`.
    let is_pointer = before_list.trim_end().ends_with(')');
    !ends_with_attribute && !is_pointer
}

fn without_comments(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some((before, after)) = text.split_once('/') {
        kept += before;
        if after.starts_with('/') {
            text = &after[after.find('\n').unwrap_or(after.len())..];
        } else if let Some(comment) = after.strip_prefix('*')
            && let Some((_, rest)) = comment.split_once("*/")
        {
            kept.push(' ');
            text = rest;
        } else {
            kept.push('/');
            text = after;
        }
    }
    kept + text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_is_found_whatever_else_is_on_its_line() {
        for text in [
            "extern __constant__ __align__(16) int T[2];",
            "extern __device__ int T[N(2)]; // set by init()",
            "extern __device__ int n __attribute__((aligned(16)));",
            "extern __device__ int n __align__(16);",
            "extern __device__ int (*f)(int);",
            "#if defined(A)\nextern /* (a; b) */\n__device__ int n;",
            "extern __device__ int n; __global__ void k() {}",
            "#define DECLARE(name) \\\n extern __device__ int name\nvoid f();",
        ] {
            assert!(has_extern_variable(text.as_bytes()), "{text}");
        }
    }

    #[test]
    fn functions_comments_and_definitions_are_not() {
        for text in [
            "extern \"C\" __device__ int f(int a,\n int b) noexcept;",
            "extern \"C\" { __device__ int n; }",
            "#define API extern \"C\" __device__\n",
            "__device__ void f() { extern __shared__ int s[]; }",
            "// extern __constant__ int T;\n/* extern\n__device__ int n; */",
            "__constant__ int external;",
        ] {
            assert!(!has_extern_variable(text.as_bytes()), "{text}");
        }
    }
}
