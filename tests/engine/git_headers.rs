//! `git_headers`, with repositories that each test makes.

use std::fs;
use std::path::PathBuf;

use kernelsmith::{AmdgpuBuild, AmdgpuOutput, CudaExt, CudaOutput, ErrorKind, Launchers};

use crate::support::light_cuda::light_cuda;
use crate::support::*;
use crate::{kernel, object};

/// A package, and beside it the repository `lib`.
struct Rig {
    project: Project,
    repository: PathBuf,
    /// The last commit but one, so that no branch names it.
    commit: String,
}

impl Rig {
    fn new() -> Self {
        let mut project = Project::new();
        project
            .env("KERNELSMITH_CLANG", "clang-22")
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("CARGO_NET_OFFLINE", "false")
            .write("k.c", kernel("k", "#include <lib/value.h>", "VALUE"))
            .write("../lib/include/lib/value.h", "#include <linked/one.h>\n")
            .write("../lib/private/one.h", "#define VALUE 1\n")
            .write("../lib/unused/other.h", "")
            .write("../lib/.gitattributes", "*.h eol=crlf export-ignore\n");
        let repository = project.path("../lib").canonicalize().unwrap();
        for (target, link) in [("../private", "linked"), ("/etc", "outside"), (".", "self")] {
            os::symlink(target, repository.join("include").join(link)).unwrap();
        }
        let mut rig = Self {
            project,
            repository,
            commit: String::new(),
        };
        rig.git("init --quiet");
        rig.commit = rig.commit_all();
        rig.project
            .write("../lib/private/one.h", "#define VALUE 2\n");
        rig.commit_all();
        rig
    }

    fn git(&self, args: &str) -> String {
        let mut git = self.project.command("git");
        git.args(["-c", "user.name=a", "-c", "user.email=a@example.org"]);
        succeeds(git.args(args.split(' ')).current_dir(&self.repository))
    }

    fn commit_all(&self) -> String {
        self.git("add --all");
        self.git("commit --quiet -m change");
        self.git("rev-parse HEAD").trim().to_owned()
    }

    fn url(&self) -> String {
        format!("file://{}", self.repository.display())
    }

    fn builder(&self, url: &str, commit: &str, dir: &str) -> AmdgpuBuild {
        let mut build = AmdgpuBuild::new("k");
        build
            .file("k.c")
            .arch("gfx90a")
            .git_headers(url, commit, [dir]);
        build
    }

    fn pinned(&self) -> AmdgpuBuild {
        self.builder(&self.url(), &self.commit, "include")
    }

    fn take_repository_away(&self) {
        fs::rename(&self.repository, self.repository.with_file_name("away")).unwrap();
    }

    fn error(&self, build: &AmdgpuBuild) -> kernelsmith::Error {
        self.project.kernels().add(build).compile().unwrap_err()
    }
}

/// The object of the kernel with this value, from no header.
fn object_with(value: &str) -> Vec<u8> {
    let mut project = Project::new();
    project
        .env("KERNELSMITH_CLANG", "clang-22")
        .write("k.c", kernel("k", "", value));
    object(&project, AmdgpuBuild::new("k").file("k.c").arch("gfx90a"))
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_commits_exact_files_are_fetched_once() {
    let mut rig = Rig::new();
    // As in a hook of another repository.
    let other = rig.project.path("../other.git");
    let latest = rig.git("rev-parse HEAD").trim().to_owned();
    rig.project
        .env("GIT_DIR", &other)
        .env("GIT_OBJECT_DIRECTORY", &other);
    let one = object_with("1");
    assert!(object(&rig.project, &rig.pinned()) == one);
    assert!(!other.exists());
    let files = files_below(&rig.project.out().join(".kernelsmith/.git-headers"));
    assert!(!files.is_empty());
    for file in files {
        assert!(
            file.ends_with("value.h") || file.ends_with("one.h"),
            "{file:?}"
        );
        assert!(!fs::read(&file).unwrap().contains(&b'\r'));
    }
    let whole = rig.builder(&rig.url(), &latest, ".");
    let mut in_whole = rig.project.second_checkout();
    in_whole.write("k.c", kernel("k", "#include <private/one.h>", "VALUE"));
    assert!(object(in_whole.env("KERNELSMITH_CACHE", "off"), &whole) == object_with("2"));

    rig.take_repository_away();
    assert!(object(&in_whole, &whole) != one);
    let second = rig.project.second_checkout();
    let built = second.kernels().add(&rig.pinned()).compile().unwrap();
    assert_eq!(built.steps_run(), 0);

    // A damaged archive is a miss.
    for blob in files_below(&rig.project.cache) {
        if fs::read(&blob).unwrap().starts_with(b"24 include/") {
            fs::write(blob, "24 include/damaged").unwrap();
        }
    }
    rig.project.remove(rig.project.out());
    assert_has(rig.error(&rig.pinned()), &["could not fetch"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn builds_at_once_and_after_a_kill_get_whole_checkouts() {
    let mut rig = Rig::new();
    // With this protocol a server gives only what a branch or a tag names.
    rig.project
        .env("GIT_CONFIG_COUNT", "1")
        .env("GIT_CONFIG_KEY_0", "protocol.version")
        .env("GIT_CONFIG_VALUE_0", "0");
    let one = object_with("1");
    let checkouts = [(); 4].map(|()| rig.project.second_checkout());
    let left = checkouts[0]
        .out()
        .join(".kernelsmith/.git-headers/unfinished/1/tree/a.h");
    checkouts[0].write(&left, "");
    std::thread::scope(|scope| {
        for checkout in &checkouts {
            scope.spawn(|| assert!(object(checkout, &rig.pinned()) == one));
        }
    });
    assert!(!left.exists());
}

#[test]
#[ignore = "needs LLVM 22"]
fn offline_the_error_says_what_to_put_where_and_that_works() {
    let mut rig = Rig::new();
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let address = server.local_addr().unwrap();
    let build = rig.builder(
        &format!("http://me:secret@{address}/team/lib.git"),
        &rig.commit,
        "include",
    );
    rig.project.env("CARGO_NET_OFFLINE", "true");
    let error = rig.error(&build).to_string();
    let clone = format!("`git clone --mirror http://{address}/team/lib.git lib.git`");
    assert_has(&error, &["CARGO_NET_OFFLINE", &clone, "KERNELSMITH_MIRROR"]);
    assert!(!error.contains("secret"), "{error}");

    rig.git("clone --quiet --mirror . ../mirror/lib.git");
    let mirror = rig.repository.with_file_name("mirror");
    rig.project.env("KERNELSMITH_MIRROR", mirror);
    assert!(object(&rig.project, &build) == object_with("1"));
    assert!(server.accept().is_err(), "the server was asked");
}

#[test]
#[ignore = "needs LLVM 22 and nvcc 13"]
fn a_prebuilt_folder_and_a_skip_fetch_nothing() {
    let mut rig = Rig::new();
    rig.project.env("CUDA_HOME", light_cuda()).write(
        "k.cu",
        "#include <lib/value.h>\n__global__ void k(int *p) { *p = VALUE; }\n",
    );
    let with_commit = |commit: &str| {
        let mut build = CudaExt::new("k");
        build.file("k.cu").arch("80").prebuilt("prebuilt");
        build.git_headers(rig.url(), commit, ["include"]).clone()
    };
    let build = with_commit(&rig.commit);
    let bumped = with_commit(rig.git("rev-parse HEAD").trim());
    let compile = |build: &CudaExt, name: &str, value: &str| {
        let mut checkout = rig.project.second_checkout();
        checkout.env("KERNELSMITH_CACHE", "off").env(name, value);
        checkout.kernels().add(build).compile()
    };
    let mut update = rig.project.kernels();
    update.env("KERNELSMITH_PREBUILT", "update").add(&build);
    update.compile().unwrap();

    rig.take_repository_away();
    compile(&build, "KERNELSMITH_PREBUILT", "").unwrap();
    compile(&build, "KERNELSMITH_PREBUILT", "check").unwrap();
    let moved = CudaExt::new("k")
        .file("k.cu")
        .arch("80")
        .prebuilt("prebuilt")
        .git_headers("../elsewhere", &rig.commit, ["./include/"])
        .clone();
    compile(&moved, "KERNELSMITH_PREBUILT", "check").unwrap();
    let mismatch = compile(&bumped, "KERNELSMITH_PREBUILT", "check").unwrap_err();
    assert_has(mismatch, &["git_headers", &rig.commit]);
    compile(&bumped, "DOCS_RS", "1").unwrap();
    compile(&bumped, "KERNELSMITH_SKIP", "1").unwrap();
    let error = compile(&bumped, "KERNELSMITH_PREBUILT", "").unwrap_err();
    assert_has(error, &["could not fetch"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_header_of_the_users_hides_a_fetched_one() {
    let rig = Rig::new();
    rig.project.write("own/other.h", "");
    let mut build = rig.pinned();
    build.include("own").prebuilt("prebuilt");
    let in_mode = |mode: &str| {
        let mut kernels = rig.project.kernels();
        kernels.env("KERNELSMITH_PREBUILT", mode).add(&build);
        kernels.compile()
    };
    in_mode("update").unwrap();
    in_mode("check").unwrap();

    // Only a fetched header names this one.
    rig.project.write("own/linked/one.h", "#define VALUE 5\n");
    assert_has(in_mode("check").unwrap_err(), &["linked/one.h"]);
    let built = in_mode("ignore").unwrap();
    assert!(fs::read(&built.files()[0]).unwrap() == object_with("5"));
}

#[test]
#[ignore = "needs LLVM 22, ROCm and nvcc 13"]
fn rocm_and_cuda_front_ends_see_the_headers_too() {
    let mut rig = Rig::new();
    rig.project
        .env("CUDA_HOME", light_cuda())
        .env("ROCM_PATH", required("KERNELSMITH_TEST_ROCM"));
    rig.project
        .write("../lib/include/shape.h", "struct Shape { int rows; };\n")
        .write(
            "k.cu",
            "#include <shape.h>\n__global__ void k(Shape shape, int *p) { *p = shape.rows; }\n\
             extern \"C\" int in_cuda(Shape shape) { return shape.rows; }\n",
        )
        .write(
            "plain.c",
            "#include <shape.h>\nint in_c(struct Shape shape) { return shape.rows; }\n",
        )
        .write(
            "k.hip",
            "#include <shape.h>\nextern \"C\" int in_hip(Shape shape) { return shape.rows; }\n",
        );
    let commit = rig.commit_all();
    let mut module = CudaExt::new("module");
    module.git_headers(rig.url(), &commit, ["include"]);
    module.file("k.cu").arch("80").launchers(Launchers::Raw);
    let mut cuda = CudaExt::new("cuda");
    cuda.git_headers(rig.url(), &commit, ["include"]);
    cuda.files(["k.cu", "plain.c"]).arch("80");
    cuda.output(CudaOutput::StaticLib).host_functions(true);
    let mut hip = AmdgpuBuild::new("hip");
    hip.git_headers(rig.url(), &commit, ["include"]);
    hip.files(["k.hip", "plain.c"]).arch("gfx90a");
    hip.output(AmdgpuOutput::StaticLib).host_functions(true);

    // No real compile runs, which would have fetched them.
    let mut kernels = rig.project.kernels();
    kernels.env("KERNELSMITH_SKIP", "check");
    let built = kernels.add(&module).add(&cuda).add(&hip).compile().unwrap();
    let generated = |extension: &str| {
        fs::read_to_string(built.generated_file().with_extension(extension)).unwrap()
    };
    assert_has(generated("launchers.rs"), &["pub rows: i32", "fn k("]);
    assert_has(
        generated("host_functions.rs"),
        &["fn in_cuda(shape: ", "fn in_c(shape: ", "fn in_hip(shape: "],
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_hash_that_git_lists_for_a_tag_will_do() {
    let rig = Rig::new();
    rig.git(&format!("tag --annotate -m release v1 {}", rig.commit));
    let listed = rig.git("ls-remote . v1");
    let build = rig.builder(&rig.url(), &listed[..40], "include");
    assert!(object(&rig.project, &build) == object_with("1"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn mistakes_in_the_call_are_named() {
    let rig = Rig::new();
    let unknown = "1".repeat(40);
    for (commit, dir, cause) in [
        ("main", "include", "not a full commit hash"),
        (&rig.commit[..12], "include", "not a full commit hash"),
        (&unknown, "include", "has no commit 1111"),
        (&rig.commit, "include/../..", "not inside the repository"),
        (&rig.commit, "includes", "has no directory `includes`"),
        (&rig.commit, "private/one.h", "has no directory"),
        (&rig.commit, "include/outside", "has no directory"),
    ] {
        let error = rig.error(&rig.builder(&rig.url(), commit, dir));
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert_has(error, &[cause]);
    }
}
