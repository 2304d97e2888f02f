//! `git_headers` with a mirror on a server, and with the shared cache.

use kernelsmith::AmdgpuBuild;

use crate::support::nginx::Nginx;
use crate::support::*;
use crate::{builder, contents, machine, writer};

/// Puts the repository `lib.git` on the server, and returns a commit whose `include/value.h` has the value 7.
fn publish(server: &Nginx) -> String {
    let author = Project::new();
    author.write("include/value.h", "#define VALUE 7\n");
    let git = |args: &[&str]| {
        let mut git = author.command("git");
        git.env("GIT_CONFIG_GLOBAL", "/dev/null");
        git.args(["-c", "user.name=a", "-c", "user.email=a@example.org"]);
        succeeds(git.args(args))
    };
    git(&["init", "--quiet"]);
    git(&["add", "--all"]);
    git(&["commit", "--quiet", "-m", "first"]);
    let mirror = server.files().join("lib.git");
    let mirror = mirror.to_str().unwrap();
    git(&["clone", "--quiet", "--mirror", ".", mirror]);
    git(&["-C", mirror, "update-server-info"]);
    git(&["rev-parse", "HEAD"]).trim().to_owned()
}

fn compile(project: &Project, build: &AmdgpuBuild) -> Vec<Vec<u8>> {
    contents(&project.kernels().add(build).compile().unwrap())
}

#[test]
#[ignore = "needs LLVM 22 and nginx"]
fn a_server_of_plain_files_is_a_mirror_and_the_shared_cache_spares_the_fetch() {
    let [origin, mirror, cache] = [(); 3].map(|()| Nginx::start());
    let commit = publish(&mirror);
    let mut pinned = builder();
    pinned.git_headers(format!("{}/team/lib", origin.url()), commit, ["include"]);
    let expected = compile(&machine("", 7), &builder());

    let mut first = writer(&cache.url(), 0);
    first.remove("k/value.h");
    first.env("KERNELSMITH_MIRROR", mirror.url() + "/");
    assert!(compile(&first, &pinned) == expected);

    // With another flag it must compile, and so needs the headers themselves.
    let second = machine(&cache.url(), 0);
    second.remove("k/value.h");
    let built = second.kernels().add(pinned.flag("-O1")).compile().unwrap();
    assert!(built.steps_run() > 0);
    assert!(origin.take_requests().is_empty());
}
