//! What makes a pass run again, and what does not.

use std::fs;

use kernelsmith::ErrorKind;

use super::*;

fn names_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[test]
#[ignore = "needs LLVM 22 with headers, and libpython"]
fn all_that_a_script_reads_is_an_input_whatever_its_path() {
    let project = project();
    let folder = r#"it's a "pass" \n é:1"#;
    let put = |name: &str, text: &str| _ = project.write(format!("{folder}/{name}"), text);
    let built = || compile(&project, format!("{folder}/pass.py"));
    let top = "import helper, pathlib\ndata = int((pathlib.Path(__file__).parent / 'data.txt').read_text(), 0)";
    put(
        "pass.py",
        &format!(
            "\u{feff}{}",
            storing(top, "helper.VALUE + data").replace('\n', "\r\n")
        ),
    );
    put("helper.py", "from nested.deep import VALUE");
    put("nested/deep.py", "VALUE = 0x2000");
    put("data.txt", "1");
    assert_eq!(stored(built()), 0x2001);
    put("unrelated.py", "");
    assert_eq!(built().unwrap().steps_run(), 0);
    put("nested/deep.py", "VALUE = 0x3000");
    assert_eq!(stored(built()), 0x3001);
    put("data.txt", "2");
    assert_eq!(stored(built()), 0x3002);
    assert_eq!(
        names_in(&project.path(folder)),
        ["data.txt", "helper.py", "nested", "pass.py", "unrelated.py"]
    );
    assert_eq!(names_in(&project.path(folder).join("nested")), ["deep.py"]);

    let other = project.second_checkout();
    assert_eq!(
        compile(&other, format!("{folder}/pass.py"))
            .unwrap()
            .steps_run(),
        0
    );
    // Two builders in one build each get the plugin.
    let mut renamed = AmdgpuBuild::new("renamed");
    renamed
        .file("k.c")
        .arch("gfx942")
        .clang("clang-22")
        .no_device_libs()
        .python_pass(format!("{folder}/pass.py"));
    let both = other
        .kernels()
        .add(&renamed)
        .add(build(22).python_pass(format!("{folder}/pass.py")))
        .compile();
    assert_eq!(stored(both), 0x3002);
}

#[test]
#[ignore = "needs LLVM 22 with headers, and libpython"]
fn a_file_that_was_looked_for_is_a_change_when_it_appears() {
    let mut project = project();
    project
        .env("PYTHONPATH", "more")
        .write("more/far.py", "VALUE = 0x2000");
    let top = "import far, json\ntry: import optional\nexcept ImportError: optional = None\n\
               try: extra = int(open('extra.txt').read())\nexcept OSError: extra = 0";
    let value = "far.VALUE + getattr(json, 'VALUE', 0) + getattr(optional, 'VALUE', 0) + extra";
    project.write("passes/pass.py", storing(top, value));
    assert_eq!(stored(compile(&project, "passes/pass.py")), 0x2000);
    for (file, text, expected) in [
        ("passes/json.py", "VALUE = 1", 0x2001),
        ("more/optional.py", "VALUE = 2", 0x2003),
        ("passes/far.py", "VALUE = 0x3000", 0x3003),
        ("passes/far/__init__.py", "VALUE = 0x4000", 0x4003),
        ("extra.txt", "4", 0x4007),
    ] {
        project.write(file, text);
        assert_eq!(
            stored(compile(&project, "passes/pass.py")),
            expected,
            "after {file}"
        );
    }
}

#[test]
#[ignore = "needs LLVM 22 with headers, and libpython"]
fn what_a_script_tests_for_lists_or_finds_on_its_own_path_is_an_input() {
    let project = project();
    let top = "import glob, os, pathlib, sys, tempfile\nsys.path.append('lib')\n\
               try: from extra import VALUE\nexcept ImportError: VALUE = 0x2000\n\
               with tempfile.TemporaryDirectory() as own: pathlib.Path(own, 'made').touch(); os.listdir(own)\n\
               flag = pathlib.Path(__file__).resolve().with_name('flag')";
    let value =
        "VALUE + flag.exists() + 2 * os.path.isdir('folder') + 4 * len(glob.glob('rules/*.txt'))";
    project
        .write("passes/pass.py", storing(top, value))
        .write("lib/other.py", "")
        .write("rules/é\n.md", "");
    let built = || compile(&project, "passes/pass.py");
    assert_eq!(stored(built()), 0x2000);
    for (file, expected) in [
        ("passes/flag", 0x2001),
        ("folder/file", 0x2003),
        ("rules/a.txt", 0x2007),
        ("lib/extra.py", 0x3007),
    ] {
        project.write(file, "VALUE = 0x3000");
        assert_eq!(stored(built()), expected, "after {file}");
    }
    let other = project.second_checkout();
    project.remove("passes/flag");
    assert_eq!(compile(&other, "passes/pass.py").unwrap().steps_run(), 0);
    assert_eq!(stored(built()), 0x3006);
}

#[test]
#[ignore = "needs LLVM 22 with headers, and libpython"]
fn old_bytecode_is_not_trusted() {
    let project = project();
    project
        .write("pass.py", storing("import helper", "helper.VALUE"))
        .write("helper.py", "VALUE = 0x2000");
    succeeds(project.command("python3").args([
        "-m",
        "compileall",
        "--invalidation-mode=unchecked-hash",
        "helper.py",
    ]));
    project.write("helper.py", "VALUE = 0x3000");
    assert_eq!(stored(compile(&project, "pass.py")), 0x3000);
}

#[test]
#[ignore = "needs LLVM 22 with headers, and libpython"]
fn a_variable_is_an_input_and_no_compiler_wrapper_is_used() {
    let mut project = project();
    project.env(
        "KERNELSMITH_COMPILER_WRAPPER",
        project.script("wrapper", "exit 1"),
    );
    project.write(
        "pass.py",
        storing("import os", "int(os.environ['VALUE'], 0)"),
    );
    for value in [0x2000, 0x3000] {
        assert_eq!(
            stored(compile(
                &project,
                PythonPass::new("pass.py").env("VALUE", value.to_string())
            )),
            value
        );
    }
}

#[test]
#[ignore = "needs LLVM 22 with headers, and libpython"]
fn a_prebuilt_folder_needs_no_python_and_notices_edits() {
    let mut project = project();
    project.write(
        "passes/pass.py",
        storing("import helper, json", "helper.VALUE"),
    );
    project.write("passes/helper.py", "VALUE = 0x2000");
    project.env("KERNELSMITH_PREBUILT", "update");
    let mut build = AmdgpuBuild::new("k");
    build
        .file("k.c")
        .arch("gfx942")
        .no_device_libs()
        .prebuilt("prebuilt")
        .python_pass("passes/pass.py");
    project.kernels().add(&build).compile().unwrap();
    project.env("KERNELSMITH_PREBUILT", "");
    project.env("PATH", project.home.path().join("no tools"));

    assert_eq!(
        stored(project.second_checkout().kernels().add(&build).compile()),
        0x2000
    );
    for file in ["passes/pass.py", "passes/helper.py", "passes/json.py"] {
        let edited = project.second_checkout();
        edited.write(
            file,
            fs::read_to_string(edited.path(file)).unwrap_or_default() + "\n# edited",
        );
        let error = edited.kernels().add(&build).compile().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Prebuilt);
        assert_has(error, &[file]);
    }
}

#[test]
fn docs_rs_needs_no_tool() {
    let mut project = project();
    project.env("PATH", project.home.path().join("no tools"));
    project.env("DOCS_RS", "1").write("pass.py", "");
    assert!(compile(&project, "pass.py").unwrap().skipped());
    let pass = standalone(&project, "pass.py", 22);
    assert_eq!(
        fs::read(pass.transform("k.ll", "k.bc").unwrap()).unwrap(),
        b""
    );
    pass.compile_cc(cc::Build::new().file("k.c"), "host")
        .unwrap();
}
