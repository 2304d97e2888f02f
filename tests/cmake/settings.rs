//! From setters and variables to CMake's cache.

use crate::support::*;
use crate::*;

#[test]
#[ignore = "needs CMake and Ninja"]
fn variables_become_defines_in_three_ways() {
    let mut project = Project::new();
    project.write("native/CMakeLists.txt", NO_LANGUAGE);
    let values = |project: &Project| {
        let mut builder = builder(project);
        builder
            .option_from_env("VULKAN", true)
            .list_from_env("DRIVERS", "")
            .list_from_env("LOADERS", "elf;vmvx");
        let runtime = builder
            .define_from_env("CMAKE_BUILD_TYPE", "MY_BUILD_TYPE")
            .compile()
            .unwrap();
        let names = "VULKAN DRIVERS LOADERS CMAKE_BUILD_TYPE CMAKE_OSX_DEPLOYMENT_TARGET CMAKE_OSX_ARCHITECTURES";
        names
            .split(' ')
            .map(|name| cached(&runtime, name).unwrap_or("-".into()))
            .collect::<Vec<_>>()
    };
    let defaults = ["ON", "-", "elf;vmvx", "Release", "-", "-"];
    assert_eq!(values(&project), defaults);
    let names = [
        "VULKAN",
        "DRIVERS",
        "LOADERS",
        "MY_BUILD_TYPE",
        "MACOSX_DEPLOYMENT_TARGET",
        "CMAKE_OSX_ARCHITECTURES",
    ];
    let set = ["OFF", "a b;\"c\" $d", "x", "Debug", "13.0", "arm64;x86_64"];
    names
        .iter()
        .zip(set)
        .for_each(|(name, value)| _ = project.env(name, value));
    assert_eq!(values(&project), set);
    names.iter().for_each(|name| _ = project.env(name, ""));
    assert_eq!(values(&project), defaults);
}

#[test]
#[ignore = "needs CMake, Ninja and ccache"]
fn a_compiler_wrapper_in_cc_is_one_for_cmake_and_flags_reach_the_compiler() {
    let mut project = project_with("plain");
    let ccache = project.spy("ccache", &on_path("ccache"));
    let folder = project.home.path().join("ccache");
    project
        .env("CC", format!("{} gcc -DONE=1", ccache.display()))
        .env("CFLAGS", "-DTWO=2")
        .env("CCACHE_DIR", folder);
    project.write("native/src/base.h", "#define BASE (ONE + TWO + THREE)");
    for generator in ["Ninja", "Unix Makefiles"] {
        let mut builder = builder(&project);
        assert_eq!(
            answer(
                builder
                    .generator(generator)
                    .cflag("-DTHREE=sizeof(\"#$b'\")")
            ),
            "16",
            "{generator}"
        );
        assert_eq!(project.take_calls("base.c").len(), 1);
        let runtime = builder.link_target("plain").compile().unwrap();
        assert!(
            runtime
                .defines()
                .any(|define| define == ("THREE", Some("sizeof(\"#$b'\")"))),
            "{runtime:?}"
        );
        project.take_calls("");
    }
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn include_folders_and_defines_are_the_public_ones() {
    let project = project_with("plain");
    project.write("hook.cmake", "add_compile_options(-DFROM_HOOK)");
    let mut builder = builder(&project);
    let runtime = builder
        .define("CMAKE_PROJECT_INCLUDE", project.path("hook.cmake"))
        .link_target("plain::plain")
        .compile()
        .unwrap();
    assert_eq!(
        runtime.include_dirs(),
        [
            project.path("native/include"),
            runtime.build_dir().join("generated")
        ]
    );
    assert_eq!(
        runtime.defines().collect::<Vec<_>>(),
        [
            ("PLAIN_SCALE", Some("2")),
            ("NDEBUG", None),
            ("FROM_HOOK", None)
        ]
    );
    assert_eq!(
        runtime.libraries(),
        [runtime.build_dir().join("libplain.a")]
    );
    assert!(runtime.target_file("tool").is_none());
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn an_alias_is_built_with_both_defined_and_added_flags() {
    let project = project_with("plain");
    project.write("native/src/base.h", "#define BASE (ONE + TWO)");
    let mut builder = builder(&project);
    builder
        .define("CMAKE_C_FLAGS", "-DONE=1")
        .cflag("-DTWO=2")
        .build_target("plain::plain");
    let runtime = builder.compile().unwrap();
    assert_eq!(
        runtime.target_file("plain::plain").unwrap(),
        runtime.build_dir().join("libplain.a")
    );
}
