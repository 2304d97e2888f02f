//! What a person sees: reasons, and progress on a terminal.

use crate::support::*;
use crate::{BUILD_RS, three_kernels};

#[test]
#[ignore = "needs LLVM 22"]
fn verbose_mode_says_why_each_step_ran() {
    let mut project = three_kernels();
    let script = project
        .make_crate(&[], BUILD_RS, "fn main() {}")
        .build_script();
    project
        .env("KERNELSMITH_VERBOSE", "1")
        .env("KERNELSMITH_CACHE", "off");
    let reason = |project: &Project| {
        let text = succeeds(&mut project.as_build_script(&script));
        let line = text
            .lines()
            .find(|line| line.starts_with("cargo::warning=compile k/a.c for gfx90a"));
        line.map_or("", |line| line.split_once("s): ").unwrap().1)
            .to_owned()
    };
    assert_has(reason(&project), &["it has not been built here"]);
    assert_eq!(reason(&project), "");
    assert_eq!(
        reason(project.write("second/outer.h", "#define VALUE 5")),
        "second/outer.h changed"
    );
    assert_eq!(
        reason(project.write("first/outer.h", "#define VALUE 6")),
        "a file came or went below first"
    );
    assert_eq!(
        reason(project.env("CPATH", "first")),
        "the variable CPATH changed"
    );
    let other = project.script("clang", "exec clang-22 \"$@\"");
    assert_eq!(
        reason(project.env("KERNELSMITH_CLANG", other)),
        "the tool changed"
    );
}

#[test]
#[ignore = "needs LLVM 22 and script(1)"]
fn a_long_build_shows_progress_on_the_terminal_unless_that_is_off() {
    let mut project = three_kernels();
    project
        .make_crate(&[], BUILD_RS, "fn main() {}")
        .build_script();
    let slow = project.script(
        "slow",
        "case \"$*\" in *k/b.c) sleep 3.5 ;; esac\nexec clang-22 \"$@\"",
    );
    project
        .env("KERNELSMITH_CLANG", slow)
        .env("KERNELSMITH_CACHE", "off")
        .env("TERM", "xterm");
    for (setting, shown) in [("", true), ("off", false)] {
        project.clean();
        let mut on_terminal = project.command("script");
        on_terminal
            .args(["-qec", "\"$CARGO\" build", "/dev/null"])
            .env("CARGO", env!("CARGO"))
            .env("KERNELSMITH_PROGRESS", setting);
        let screen = succeeds(&mut on_terminal);
        assert_eq!(
            screen.contains(" s: compile k/b.c for gfx90a"),
            shown,
            "{screen}"
        );
    }
}
