//! The packages that CMake builds.

use std::path::Path;

use kernelsmith::{Artifacts, CMakeRuntime, Kernels};

use super::MAKES_AN_ARCHIVE;
use crate::compare::is_never_stale;
use crate::package::Package;

/// Puts CMake and Ninja on the sandbox's `PATH`, without the Python scripts in which their wheels wrap them.
const FINDS_TOOLS: &str = r#"
mkdir -p ../bin
echo 'message("${CMAKE_COMMAND}")' >../bin/where.cmake
printf '#!/bin/sh\nexec "%s" "$@"\n' "$(cmake -P ../bin/where.cmake 2>&1)" >../bin/cmake
printf '#!/bin/sh\nexec "%s" "$@"\n' "$(command -v ninja)" >../bin/ninja
rm ../bin/where.cmake
chmod +x ../bin/*
"#;

const MAKES_A_TAG: &str = "
git init -q --template=
git -c user.name=a -c user.email=a@example.org commit -q --allow-empty -m one
git tag v1
";

/// Builds `native`, and embeds its program `tool`.
fn build(root: &Path) -> kernelsmith::Result<Artifacts> {
    let runtime = CMakeRuntime::new("rt", "native")
        .env("Foo_ROOT", root.join("../foo"))
        .env("Bar_DIR", root.join("../bar"))
        .define("CMAKE_C_COMPILER_WORKS", "ON")
        .build_target("tool")
        .cache(true)
        .compile()?;
    let tool = runtime.target_file("tool").unwrap();
    Kernels::new("k").embed("tool", tool).compile()
}

#[test]
#[ignore = "needs CMake, Ninja, strace and mount namespaces"]
fn mounts_cmake_project_that_reads_in_every_way_while_it_configures() {
    const LIST: &str = r#"
cmake_minimum_required(VERSION 3.20)
project(p C)
file(READ inside.txt inside)
file(STRINGS ../../outside.txt outside)
if(EXISTS ${CMAKE_SOURCE_DIR}/switch.txt OR EXISTS ${CMAKE_SOURCE_DIR}/../../switch.txt)
  add_compile_definitions(SWITCH=1)
endif()
include(optional.cmake OPTIONAL)
find_package(Foo REQUIRED)
find_package(Bar REQUIRED)
find_program(GIT git)
execute_process(COMMAND ${GIT} describe --tags WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} OUTPUT_VARIABLE tag)
execute_process(COMMAND sh ask.sh WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} OUTPUT_VARIABLE asked)
include(CheckSymbolExists)
set(CMAKE_REQUIRED_INCLUDES ${CMAKE_SOURCE_DIR}/../../sdk)
check_symbol_exists(SYMBOL_12345 checked.h checked)
string(HEX "${inside} ${outside} ${foo} ${bar} ${tag} ${asked} ${checked}" all)
configure_file(made.h.in made.h)
add_executable(tool main.c)
target_include_directories(tool PRIVATE ${CMAKE_BINARY_DIR})
"#;
    const MAIN: &str = "#include \"made.h\"\nconst char all[] = ALL;\n\
        #ifdef SWITCH\nint on;\n#endif\nint main(void) { return 12345; }\n";
    is_never_stale(&Package {
        files: &[
            ("native/CMakeLists.txt", LIST),
            ("native/main.c", MAIN),
            ("native/made.h.in", "#define ALL \"@all@ 12345\"\n"),
            ("native/inside.txt", "12345"),
            ("native/ask.sh", "cat ../../by_script.txt\n"),
            ("../outside.txt", "12345"),
            ("../by_script.txt", "12345"),
            ("../sdk/checked.h", "#define SYMBOL_12345 1\n"),
            ("../foo/lib/cmake/Foo/FooConfig.cmake", "set(foo 12345)\n"),
            ("../bar/BarConfig.cmake", "set(bar 12345)\n"),
        ],
        setup: [FINDS_TOOLS, MAKES_A_TAG].concat().leak(),
        build,
        must_be_cached: true,
    });
}

#[test]
#[ignore = "needs CMake, Ninja, strace and mount namespaces"]
fn mounts_cmake_project_that_reads_in_every_way_while_it_builds() {
    const LIST: &str = r#"
cmake_minimum_required(VERSION 3.20)
project(p C)
add_library(rt ../../lib/a.c)
add_custom_command(OUTPUT table.h COMMAND sh ${CMAKE_SOURCE_DIR}/table.sh ${CMAKE_SOURCE_DIR})
add_executable(tool main.c table.h)
target_include_directories(tool PRIVATE first second ${CMAKE_BINARY_DIR})
target_include_directories(tool SYSTEM PRIVATE ../../common)
target_compile_options(tool PRIVATE -march=native)
target_link_directories(tool PRIVATE ../link/first ../link/second)
target_link_libraries(tool rt third)
"#;
    const MAIN: &str = r#"
#include <stdint.h>
#include "hidden.h"
#include <common.h>
#include "table.h"
#if __has_include(<maybe.h>) || __has_include("../climbing.h")
int asked;
#endif
extern const char third[];
int a(void);
int main(void) { return 12345 + HIDDEN + COMMON + TABLE + a() + third[0]; }
"#;
    is_never_stale(&Package {
        files: &[
            ("native/CMakeLists.txt", LIST),
            ("native/main.c", MAIN),
            ("native/first/other.h", ""),
            ("native/second/hidden.h", "#define HIDDEN 12345\n"),
            ("native/table.sh", "cp \"$1/../../undeclared.h\" table.h\n"),
            ("link/first/empty", ""),
            ("link/second/empty", ""),
            ("../undeclared.h", "#define TABLE 12345\n"),
            ("../common/common.h", "#define COMMON 12345\n"),
            ("../lib/a.c", "int a(void) { return 12345; }\n"),
        ],
        setup: [FINDS_TOOLS, MAKES_AN_ARCHIVE].concat().leak(),
        build,
        must_be_cached: true,
    });
}
