//! Fields whose names are also macros, as glibc's `si_pid` is short for `_sifields._kill.si_pid`.

use crate::support::*;
use crate::*;

fn project_with(case: &str, source: &str, header: &str) -> Project {
    let mut project = Project::new();
    project.env("CASE", case).env("HEADER", "shared.h");
    project
        .write(Path::new("kernels").join(source), "")
        .write("include/shared.h", header);
    project
}

#[test]
#[ignore = "needs LLVM and libclang"]
fn such_a_field_is_still_checked() {
    let header = "struct event { int defined; union { struct { ID pid; } kill; long pad; } fields; };\n\
                  #define pid fields.kill.pid";
    let project = project_with("amdgpu", "a.c", &format!("#define ID int\n{header}"));
    succeeds(&mut script(&project));

    let narrow_on_device = "#ifdef __AMDGCN__\n#define ID short\n#else\n#define ID int\n#endif";
    project.write("include/shared.h", format!("{narrow_on_device}\n{header}"));
    assert_has(
        fails(&mut script(&project)),
        &["the field `fields.kill.pid` of `event` has size 4"],
    );
}

#[test]
#[ignore = "needs nvcc 13 and libclang"]
fn siginfo_can_be_bound() {
    let header = "#include <signal.h>\nstruct report { siginfo_t info; };";
    let mut project = project_with("cuda", "a.cu", header);
    project.env("CUDA_HOME", required("KERNELSMITH_TEST_CUDA13"));
    succeeds(&mut script(&project));
    assert_in_rust(&project, &["size_of::<report>() == 128"]);
}
