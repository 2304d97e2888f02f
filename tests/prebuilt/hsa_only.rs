//! Folders whose objects have no function symbols, since they were made with `hsa_only`.

use kernelsmith::{AmdgpuBuild, Artifacts, Result};

use crate::support::*;

#[test]
#[ignore = "needs LLVM 22"]
fn a_new_folder_matches_only_the_setting_that_it_was_made_with() {
    let project = Project::new();
    project.write("k.c", "[[clang::amdgpu_kernel]] void k() {}");
    for bundle in [false, true] {
        let run = |mode: &str, hsa_only: bool| -> Result<Artifacts> {
            let mut build = AmdgpuBuild::new("k");
            build
                .file("k.c")
                .arch("gfx90a")
                .prebuilt("prebuilt")
                .bundle(bundle)
                .hsa_only(hsa_only);
            project
                .kernels()
                .env("KERNELSMITH_PREBUILT", mode)
                .add(&build)
                .compile()
        };
        for (hsa_only, change) in [
            (false, "hsa_only `true` was added"),
            (true, "hsa_only `true` was removed"),
        ] {
            run("update", hsa_only).unwrap();
            run("check", hsa_only).unwrap();
            assert_has(run("check", !hsa_only).unwrap_err(), &[change]);
        }
    }
}
