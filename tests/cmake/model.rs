//! Random edits to a project. After each, its program must print what a clean build's does.

use std::collections::BTreeMap;
use std::fs;

use crate::support::*;
use crate::*;

const LIST: &str = r#"
file(STRINGS version.txt version)
configure_file(made.h.in made.h)
file(GLOB parts parts/*.c)
list(LENGTH parts count)
add_custom_command(OUTPUT table.h COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_SOURCE_DIR}/table.txt" table.h DEPENDS table.txt)
file(STRINGS ../outside.txt outside)
include(CheckSymbolExists)
check_symbol_exists(SYMBOL "${CMAKE_SOURCE_DIR}/checked.h" HAS_SYMBOL)
if(EXISTS "${CMAKE_SOURCE_DIR}/switch")
  file(WRITE "${CMAKE_BINARY_DIR}/optional.h" "")
endif()
add_compile_definitions(OUTSIDE=${outside} "CHECKED=$<BOOL:${HAS_SYMBOL}>")
add_executable(tool main.c table.h ${parts})
target_include_directories(tool PRIVATE first second "${CMAKE_BINARY_DIR}")
target_compile_definitions(tool PRIVATE PARTS=${count} DEFINED=${DEFINED} "FROM_ENV=$ENV{FROM_ENV}")
install(TARGETS tool)
"#;

/// The numbers that the program prints. A shadow or a count of parts of 0 means that there is no such file.
const NAMES: [&str; 13] = [
    "source",
    "header",
    "shadow",
    "version",
    "table",
    "parts",
    "define",
    "variable",
    "flag",
    "outside",
    "checked",
    "tested",
    "generated",
];

type State = BTreeMap<&'static str, u32>;

fn write(project: &Project, name: &str, value: u32) {
    let set = |file: &str, text: Option<String>| match text {
        Some(text) => drop(project.write(format!("native/{file}"), text)),
        None => drop(fs::remove_file(project.path(format!("native/{file}")))),
    };
    match name {
        "source" => set(
            "main.c",
            Some(format!(
                "#include \"h.h\"\n#include \"made.h\"\n#include \"table.h\"\nint printf(const char *, ...);\n\
                 enum {{ TESTED =\n#if __has_include(<tested.h>)\n1 +\n#endif\n0, GENERATED =\n#if __has_include(<optional.h>)\n1 +\n#endif\n0 }};\n\
                 int main(void) {{ printf(\"{value} %d %d %d %d %d %d %d %d %d %d %d\", HEADER, VERSION, TABLE, PARTS, DEFINED, FROM_ENV, FLAG,\n\
                 OUTSIDE, CHECKED, TESTED, GENERATED); }}\n"
            )),
        ),
        "header" => set("second/h.h", Some(format!("#define HEADER {value}\n"))),
        "shadow" => set(
            "first/h.h",
            (value > 0).then(|| format!("#define HEADER 10{value}\n")),
        ),
        "version" => set("version.txt", Some(format!("{value}\n"))),
        "table" => set("table.txt", Some(format!("#define TABLE {value}\n"))),
        "outside" => set("../outside.txt", Some(format!("{value}\n"))),
        "checked" => set(
            "checked.h",
            Some("#define SYMBOL 1\n".repeat(value as usize)),
        ),
        "tested" => set("second/tested.h", (value > 0).then(String::new)),
        "generated" => set("switch", (value > 0).then(String::new)),
        "parts" => (1..3).for_each(|part| {
            set(
                &format!("parts/p{part}.c"),
                (part <= value).then(|| format!("int p{part};\n")),
            )
        }),
        _ => {}
    }
}

fn expected(state: &State) -> String {
    let header = if state["shadow"] > 0 {
        100 + state["shadow"]
    } else {
        state["header"]
    };
    let rest = [
        "version", "table", "parts", "define", "variable", "flag", "outside",
    ]
    .map(|name| state[name].to_string());
    let switches = ["checked", "tested", "generated"].map(|name| state[name].min(1).to_string());
    format!(
        "{} {header} {} {}",
        state["source"],
        rest.join(" "),
        switches.join(" ")
    )
}

fn build(project: &Project, state: &State, cache: bool) -> String {
    let runtime = builder(project)
        .cache(cache)
        .define("CMAKE_C_COMPILER_WORKS", "ON")
        .define("DEFINED", state["define"].to_string())
        .env("FROM_ENV", state["variable"].to_string())
        .cflag(format!("-DFLAG={}", state["flag"]))
        .compile()
        .unwrap();
    succeeds(&mut project.command(runtime.installed_file("bin/tool").unwrap()))
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn random_edits_with_the_cache_on() {
    make_random_edits(true);
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn random_edits_with_the_cache_off() {
    make_random_edits(false);
}

#[allow(clippy::disallowed_methods)]
fn number_of_edits() -> usize {
    match std::env::var("KERNELSMITH_TEST_EDITS") {
        Ok(text) => text.parse().expect("KERNELSMITH_TEST_EDITS is a number"),
        Err(_) => 25,
    }
}

/// What plain CMake makes of the project, in an empty directory.
fn plain_build(project: &Project, state: &State) -> String {
    let tree = tempfile::tempdir().unwrap();
    let mut configure = project.command("cmake");
    configure
        .args(["-GNinja", "-S", "native", "-B"])
        .arg(tree.path());
    configure.arg(format!("-DDEFINED={}", state["define"]));
    configure.env("CFLAGS", format!("-DFLAG={}", state["flag"]));
    succeeds(configure.env("FROM_ENV", state["variable"].to_string()));
    succeeds(project.command("cmake").arg("--build").arg(tree.path()));
    succeeds(&mut project.command(tree.path().join("tool")))
}

fn make_random_edits(cache: bool) {
    let mut project = Project::new();
    spy_on_compiles(&mut project);
    project
        .write("native/CMakeLists.txt", format!("{WITH_C}{LIST}"))
        .write("native/made.h.in", "#define VERSION @version@\n");
    // A directory that comes to stay would make equal states differ.
    project
        .write("native/first/keep", "")
        .write("native/parts/keep", "");
    let mut state: State = NAMES.map(|name| (name, 0)).into();
    NAMES.iter().for_each(|name| write(&project, name, 0));
    let seed = seed();
    let edits = number_of_edits();
    announce(&format!(
        "the CMake model makes {edits} edits with seed {seed}"
    ));
    let mut random = fastrand::Rng::with_seed(seed);
    let mut history = Vec::new();
    let mut stored = Vec::new();
    for edit in 1..=edits {
        // Going back to an earlier state gives the cache its chance to be wrong.
        let next = match random.choice(&history).filter(|_| random.bool()) {
            Some(earlier) => State::clone(earlier),
            None => {
                let mut next = state.clone();
                next.insert(random.choice(NAMES).unwrap(), random.u32(0..3));
                next
            }
        };
        for name in NAMES.into_iter().filter(|name| next[name] != state[name]) {
            write(&project, name, next[name]);
        }
        state = next;
        history.push(state.clone());
        // With no cache, a clean only gives the tree less chance to be wrong.
        if random.u32(..8) < if cache { 4 } else { 1 } {
            let _ = fs::remove_dir_all(project.out());
        }
        let is_clean = !project.out().exists();
        let printed = build(&project, &state, cache);
        assert_eq!(printed, expected(&state), "edit {edit}: {state:?}");
        let compiles = project.take_calls("main.c");
        if cache && is_clean {
            assert!(
                !stored.contains(&state) || compiles.is_empty(),
                "edit {edit}: {state:?}"
            );
            stored.push(state.clone());
        }
        // This checks the model itself.
        if edit % 25 == 0 {
            assert_eq!(plain_build(&project, &state), expected(&state));
        }
    }
}
