//! Every variable that changes plain nvcc's output changes ours.

use crate::support::{assert_has, files_below, os};
use crate::*;

const SECRET: &str = "a value that no file may hold";

/// A toolkit of links to the real one, whose profile ends with one more line.
fn toolkit_with_profile_line(project: &Project, line: &str) -> PathBuf {
    let toolkit = project.home.path().join("toolkit");
    std::fs::create_dir_all(toolkit.join("bin")).unwrap();
    for part in [
        "include",
        "lib",
        "nvvm",
        "bin/nvcc",
        "bin/cudafe++",
        "bin/ptxas",
    ] {
        os::symlink(light_cuda().join(part), toolkit.join(part)).unwrap();
    }
    let profile = std::fs::read_to_string(light_cuda().join("bin/nvcc.profile")).unwrap();
    project.write(
        toolkit.join("bin/nvcc.profile"),
        format!("{profile}\n{line}\n"),
    );
    toolkit
}

fn ptx(project: &Project, arch: &str) -> String {
    text_of(&build(project, &ext(CudaOutput::Ptx, &["k.cu"], arch)))
}

#[test]
#[ignore = "needs nvcc 13"]
fn variables_of_nvcc_and_of_its_stages_act_as_in_a_plain_run() {
    let mut project = project_with(&wheels());
    project.write(
        "k.cu",
        "extern \"C\" __global__ void k(float *x) { *x = sinf(*x); }",
    );
    let without = ptx(&project, "100");

    project.env("NV_NVVM_VERSION", "nvvm70");
    nvcc(&project, &wheels(), "-ptx -arch=compute_100 k.cu");
    let plain = std::fs::read_to_string(project.path("k.ptx")).unwrap();
    assert_ne!(plain, without);
    assert!(ptx(&project, "100") == plain, "not plain nvcc's PTX");

    project.env("NV_NVVM_VERSION", "");
    project.env("NVVM_FLAGS", "-generate-line-info");
    assert!(!without.contains(".loc\t"));
    assert_has(ptx(&project, "100"), &[".loc\t"]);
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_variable_that_no_list_has_is_found_passed_and_watched() {
    let mut project = bare_project();
    let toolkit = toolkit_with_profile_line(&project, "INCLUDES += $(SITE_FLAGS) $(SITE_UNSET)");
    project.env("CUDA_HOME", toolkit).env("SITE_TOKEN", SECRET);
    project.write("k.cu", "__global__ void k(int *x) { *x = VALUE; }");
    let builder =
        r#"CudaExt::new("ops").file("k.cu").arch("80").output(CudaOutput::Ptx).compile()?;"#;
    project.env("SITE_FLAGS", "-DVALUE=1111");
    let script = project
        .make_crate(&[], builder, "fn main() {}")
        .build_script();

    for value in ["1111", "2222"] {
        project.env("SITE_FLAGS", format!("-DVALUE={value}"));
        let printed = succeeds(&mut project.as_build_script(&script));
        let made = project.out().join("kernelsmith/ops/k.compute_80.ptx");
        assert_has(std::fs::read_to_string(made).unwrap(), &[value]);
        assert_has(
            &printed,
            &[
                "env-changed=SITE_FLAGS\n",
                "env-changed=SITE_UNSET\n",
                "env-changed=NVVM_FLAGS\n",
            ],
        );
        assert!(!printed.contains("SITE_TOKEN"));
    }
    for file in files_below(&project.cache) {
        let bytes = std::fs::read(&file).unwrap();
        assert!(
            !String::from_utf8_lossy(&bytes).contains(SECRET),
            "{file:?}"
        );
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn two_variables_that_act_only_together_are_found() {
    let mut project = project();
    // No text that we read names them.
    let body = format!(
        "[ \"$(env | grep -c '^SITE_.=')\" = 2 ] && set -- -DVALUE=2222 \"$@\"\nexec '{}' \"$@\"",
        light_cuda().join("bin/nvcc").display()
    );
    let wrapper = project.script("nvcc", &body);
    project.write("k.cu", "__global__ void k(int *x) { *x = VALUE; }");
    let builder = r#"CudaExt::new("ops").file("k.cu").arch("80").compile()?;"#;
    project
        .env("NVCC", wrapper)
        .env("SITE_A", "1")
        .env("SITE_B", "1");
    let script = project
        .make_crate(&[], builder, "fn main() {}")
        .build_script();
    let printed = succeeds(&mut project.as_build_script(&script));
    assert_has(printed, &["env-changed=SITE_A\n", "env-changed=SITE_B\n"]);
}
