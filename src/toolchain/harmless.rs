//! The words of a real command that are known to leave the code to the preprocessed tokens.
//!
//! The tables say what is harmless, and not what is not. A word that they lack costs a compile after
//! a comment, and one in another checkout. It never costs a wrong result.
//!
//! In a pattern, a `*` at the end stands for any text.

use crate::engine::Sees;

/// gcc's and clang's compilers proper, and the assemblers and linkers that they run.
const C_COMPILERS: &[&str] = &[
    // What to do, and with which files.
    "-cc1 -c -S -E -o -x -quiet -pipe -emit-obj -emit-llvm* -main-file-name -dump* -auxbase* -Qn -v",
    "-resource-dir -disable-* -clear-ast-before-backend -discard-value-names -fno-ident -cuid=*",
    // The preprocessor's work is in its text.
    "-D* -U* -I* -i* -internal-* -nostd* -nobuiltininc -nogpu* --no-offloadlib --sysroot* -M* \
     -dependency-file -sys-header-deps --embed-dir* -fmacro-prefix-map=* -ffile-prefix-map=*",
    // The target.
    "-m* -triple -target-* -tune-cpu -aux-* --param* --32 --64 -EL -EB -pic-* -fPIC -fpic -fPIE -fpie \
     --amdhsa-code-object-version=* -enable-tlsdesc -ftls-model=* -fcf-protection* -pthread",
    // The language.
    "-std=* -fgnuc-version=* -fdeprecated-macro -fexceptions -fcxx-exceptions -frtti -fblocks -fms-* \
     -fsigned-char -funsigned-char -fshort-* -ffreestanding -fbuiltin -fpermissive -fwrapv* -fcommon \
     -fsized-deallocation -faligned-* -fdelayed-template-parsing -fskip-odr-check-in-gmf \
     -fconstexpr-* -ftemplate-depth* -fbracket-depth* -fmax-type-align=* -fdefine-target-os-macros \
     -fbuiltin-headers-in-system-modules -fcompatibility-* -fencode-* -fregister-global-dtors-*",
    // GPUs.
    "-fcuda-* -fhip-* -fgpu-* -fatomic-* -fconvergent-functions -fapply-global-visibility-to-externs \
     -amdgpu-* --amdgpu-* -fnative-half-* -fallow-half-*",
    // Optimisation, and the form of the code.
    "-O* -fno-* -vectorize-* -funroll-* -unroll-* -finline* -inline-threshold* -ftree-* -fomit-* \
     -fstrict-* -relaxed-aliasing -fvisibility* -ffunction-sections -fdata-sections -faddrsig \
     -funwind-tables* -fasynchronous-unwind-tables -fdwarf2-cfi-asm -fhalf-no-semantic-interposition \
     -stack-protector* -fstack-protector* -fstack-clash-protection -fmv -frandom-seed* --noexecstack \
     -treat-scalable-fixed-error-as-warning -fuse-init-array -fzero-init-padding-bits=*",
    // Floating point.
    "-ffast-math -ffinite-math-only -ffp-* -fmath-errno -fapprox-func -freciprocal-math \
     -funsafe-math-optimizations -fassociative-math -fdenormal-fp-math* -complex-range=*",
    // Warnings that are turned off, the defaults of some systems, and the form of messages.
    "-w -Wno-* -Wformat -Wformat-security -Werror=format-security -Wbidi-chars=* -Wundef-prefix=* \
     -Werror=undef-prefix -Wdeprecated-objc-isa-usage -Werror=deprecated-objc-isa-usage \
     -Werror=implicit-function-declaration -Werror=atomic-alignment \
     -ferror-limit* -fmax-errors=* -fdiagnostics-* \
     -fcolor-diagnostics -fmessage-length*",
    // These only say what debug info would be like.
    "-debugger-tuning=* -dwarf-version=* -fdebug-prefix-map=* -fcoverage-prefix-map=* -g0",
    // lld, where clang runs it for a code object.
    "-flavor -shared --no-undefined --whole-archive --no-whole-archive --lto-* -plugin-opt=O* \
     -plugin-opt=mcpu=* -plugin-opt=-amdgpu-* -plugin-opt=-mattr=*",
];

/// These see comments and layout, or macros, but put no path in the code.
const SEE_BYTES: &str = "-W* -pedantic* -fpass-plugin=* -cl-* -fdeclare-opencl-builtins \
    -finclude-default-header";

/// These have the compiler use profiles, modules or the processor, and no word says which.
const HIDDEN: &str = "-fprofile-use* -fauto-profile* -fbranch-probabilities -fmodules* -fmodule-* \
    -fprebuilt-module-path* -include-pch -ivfsoverlay* -fplugin* -load -march=native -mcpu=native -mtune=native";

/// What the arguments of a C compiler's program let it see.
pub(crate) fn seen_by_c_compiler(args: &[String]) -> Sees {
    seen_by(args, C_COMPILERS)
}

/// `harmless` has the patterns of the program's harmless options.
pub(crate) fn seen_by(args: &[String], harmless: &[&str]) -> Sees {
    let harmless: Vec<_> = harmless.iter().flat_map(|line| line.split(' ')).collect();
    let hidden: Vec<_> = HIDDEN.split(' ').collect();
    let see_bytes: Vec<_> = SEE_BYTES.split(' ').collect();
    let mut sees = Sees::Tokens;
    let mut previous = "";
    for arg in args {
        // Any other word is a file, or the value of an option that answers for it.
        let is_option = arg.starts_with(['-', '@']) && previous != "-target-feature";
        previous = arg;
        if !is_option {
            continue;
        }
        let of_word = if matches(&hidden, arg) {
            Sees::Hidden(arg.clone())
        } else if matches(&harmless, arg) {
            Sees::Tokens
        } else if matches(&see_bytes, arg) && !is_for_another_tool(arg) {
            Sees::Bytes(arg.clone())
        } else {
            Sees::Paths(arg.clone())
        };
        sees = sees.max(of_word);
    }
    sees
}

/// As `-Wa,-g` is, which only looks like a warning.
fn is_for_another_tool(arg: &str) -> bool {
    arg.get(3..4) == Some(",")
}

fn matches(patterns: &[&str], word: &str) -> bool {
    patterns.iter().any(|pattern| match pattern.as_bytes() {
        [start @ .., b'*'] => word.as_bytes().starts_with(start),
        _ => word == *pattern,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_word_that_sees_most_decides() {
        let word = String::from;
        for (line, expected) in [
            ("-O3 k.c -target-feature -sse -Wno-unused", Sees::Tokens),
            ("-Wextra -O2", Sees::Bytes(word("-Wextra"))),
            ("-Wall -g", Sees::Paths(word("-g"))),
            ("-fnever-heard-of", Sees::Paths(word("-fnever-heard-of"))),
            ("-mllvm -print-lines", Sees::Paths(word("-print-lines"))),
            ("@more", Sees::Paths(word("@more"))),
            ("-g -march=native", Sees::Hidden(word("-march=native"))),
        ] {
            let args: Vec<_> = line.split(' ').map(word).collect();
            assert_eq!(seen_by_c_compiler(&args), expected, "{line}");
        }
    }
}
