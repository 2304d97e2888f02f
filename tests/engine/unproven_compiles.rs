//! A compile whose preprocessor could not run alone. Nothing shows what it depends on, so no cache may serve it.

use crate::support::*;
use crate::{builder, object, three_kernels};

/// How many compiles went through a stand-in for sccache, with a clang whose wrapper starts with `prelude`.
fn compiles_through_sccache(prelude: &str) -> usize {
    let mut project = three_kernels();
    let real = on_path("clang-22");
    let clang = project.script(
        "wrapped-clang",
        &format!("{prelude}\nexec '{}' \"$@\"", real.display()),
    );
    let sccache = project.spy("sccache", &on_path("env"));
    project.write("settings.sh", "");
    project
        .env("KERNELSMITH_CLANG", clang)
        .env("RUSTC_WRAPPER", sccache);
    object(&project, &builder());
    project.take_calls("sccache ").len()
}

#[test]
#[ignore = "needs LLVM 22"]
fn sccache_is_left_out_after_the_preprocessor_has_failed() {
    let refuse = r#"case " $* " in *" -E "*" k/"* | *" k/"*" -E "*) exit 1;; esac"#;
    let source = ". ./settings.sh";
    assert_eq!(compiles_through_sccache(""), 3);
    assert_eq!(compiles_through_sccache(source), 0);
    assert_eq!(compiles_through_sccache(&format!("{source}\n{refuse}")), 0);
    assert_eq!(compiles_through_sccache(refuse), 0);
}
