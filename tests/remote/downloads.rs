//! Prebuilt objects that lie on a server, and not in the package.

use std::net::TcpListener;
use std::path::Path;

use kernelsmith::{CudaExt, CudaOutput, ErrorKind, Launchers};

use crate::support::light_cuda::light_cuda;
use crate::*;

const MODE: &str = "KERNELSMITH_PREBUILT";
const MIRROR: &str = "KERNELSMITH_MIRROR";

fn downloading(url: &str) -> AmdgpuBuild {
    let mut amd = AmdgpuBuild::new("k");
    amd.file("k/a.c").default_archs(["gfx90a", "gfx942"]);
    amd.prebuilt("prebuilt").prebuilt_url(url).clone()
}

fn try_build(project: &Project, url: &str) -> kernelsmith::Result<Artifacts> {
    project.kernels().add(&downloading(url)).compile()
}

/// A crate whose objects are on a server.
struct Release {
    author: Project,
    /// What the author's build gave.
    code: Vec<Vec<u8>>,
    /// The objects' names, in the order of their architectures.
    names: Vec<String>,
}

impl Release {
    fn on(server: &Nginx) -> Self {
        let mut author = machine("", 1);
        let code = contents(&try_build(author.env(MODE, "update"), &server.url()).unwrap());
        author.env(MODE, "");
        let mut names = upload(&author.path("prebuilt/k"), server);
        names.sort_by_key(|name| name.contains("gfx942"));
        Self {
            author,
            code,
            names,
        }
    }

    fn user_with_toolchain(&self) -> Project {
        let user = machine("", 1);
        copy_tree(&self.author.root, &user.root);
        user
    }

    fn user(&self) -> Project {
        let mut user = self.user_with_toolchain();
        user.env("KERNELSMITH_CLANG", "").path_without_compilers();
        user
    }
}

/// Moves the objects to the server, and returns their names.
fn upload(objects: &Path, server: &Nginx) -> Vec<String> {
    copy_tree(objects, &server.files());
    let mut names = Vec::new();
    for file in files_below(objects) {
        names.push(file.file_name().unwrap().to_str().unwrap().to_owned());
    }
    fs::remove_dir_all(objects).unwrap();
    names
}

fn fetched(server: &Nginx) -> Vec<String> {
    let requests = server.take_requests();
    requests.iter().map(|seen| seen.path[1..].into()).collect()
}

/// The work of a build script that downloads from `OBJECTS_URL`.
fn downloading_script() {
    let built = downloading(&variable("OBJECTS_URL").unwrap()).compile();
    fs::write("objects", contents(&built.unwrap()).concat()).unwrap();
}

#[test]
#[ignore = "needs nginx and LLVM 22"]
fn only_what_a_build_needs_is_fetched_and_only_once() {
    let server = Nginx::start();
    let release = Release::on(&server);
    let url = server.url() + "/";
    let mut user = release.user();
    user.env("KERNELSMITH_AMDGPU_ARCH_LIST", "gfx942");
    assert_eq!(
        contents(&try_build(&user, &url).unwrap()),
        release.code[1..]
    );
    assert_eq!(fetched(&server), release.names[1..]);

    user.env("KERNELSMITH_AMDGPU_ARCH_LIST", "");
    fs::remove_dir_all(user.out()).unwrap();
    assert_eq!(contents(&try_build(&user, &url).unwrap()), release.code);
    assert_eq!(fetched(&server), release.names[..1]);

    // The cache serves after a clean, and the output directory does with no cache.
    fs::remove_dir_all(user.out()).unwrap();
    try_build(&user, &url).unwrap();
    try_build(user.env("KERNELSMITH_CACHE", "off"), &url).unwrap();
    assert_eq!(fetched(&server), [""; 0]);

    for blob in files_below(&user.cache.join("v3/blobs")) {
        let length = fs::read(&blob).unwrap().len();
        fs::write(blob, vec![0; length]).unwrap();
    }
    fs::remove_dir_all(user.out()).unwrap();
    let built = try_build(user.env("KERNELSMITH_CACHE", ""), &url).unwrap();
    assert_eq!(
        (contents(&built), fetched(&server).len()),
        (release.code.clone(), 2)
    );

    // A folder that does not match has no use for its objects, and a build that makes no code has none either.
    let edited = release.user();
    edited.write("k/value.h", "#define VALUE 2\n");
    assert_has(try_build(&edited, &url).unwrap_err(), &["k/value.h"]);
    for (name, value) in [("DOCS_RS", "1"), ("KERNELSMITH_SKIP", "on")] {
        let built = try_build(release.user().env(name, value), &url).unwrap();
        assert!(built.files().is_empty());
    }
    assert_eq!(fetched(&server), [""; 0]);
}

#[test]
#[ignore = "needs nginx and LLVM 22"]
fn downloads_keep_to_the_caches_limit_and_do_without_a_cache() {
    let server = Nginx::start();
    let release = Release::on(&server);
    let mut user = release.user();
    let limit = release.code[0].len().next_multiple_of(4096) * 3 / 2;
    user.env("KERNELSMITH_CACHE_SIZE", limit.to_string());
    assert_eq!(
        contents(&try_build(&user, &server.url()).unwrap()),
        release.code
    );
    assert_eq!(files_below(&user.cache.join("v3/blobs")).len(), 1);

    let user = release.user();
    fs::write(&user.cache, "not a directory").unwrap();
    assert_eq!(
        contents(&try_build(&user, &server.url()).unwrap()),
        release.code
    );
}

#[test]
#[ignore = "needs nginx and LLVM 22"]
fn with_no_network_the_error_says_which_file_to_put_where() {
    let server = Nginx::start();
    let release = Release::on(&server);
    let url = server.url();
    let offline = |mut project: Project| {
        project.env("CARGO_NET_OFFLINE", "true");
        project
    };
    let compiling = offline(release.user_with_toolchain());
    let built = try_build(&compiling, &url).unwrap();
    assert!(built.steps_run() > 0);
    assert_eq!(contents(&built), release.code);

    let user = offline(release.user());
    let error = try_build(&user, &url).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Prebuilt);
    let folder = user.path("prebuilt/k");
    assert_has(
        &error,
        &["CARGO_NET_OFFLINE", folder.to_str().unwrap(), MIRROR],
    );
    for name in &release.names {
        assert_has(&error, &[&format!("{url}/{name}")]);
    }
    // Each of the two places serves.
    copy_tree(&server.files(), &folder);
    assert_eq!(contents(&try_build(&user, &url).unwrap()), release.code);
    let mirror = server.files().display().to_string();
    for mirror in [format!("file://{mirror}"), mirror] {
        let mut packager = offline(release.user());
        let built = try_build(packager.env(MIRROR, mirror), &url);
        assert_eq!(contents(&built.unwrap()), release.code);
    }

    fs::write(server.files().join(&release.names[0]), "other").unwrap();
    let error = try_build(release.user().env(MIRROR, server.files()), &url).unwrap_err();
    assert_has(&error, &["another hash", &release.names[0]]);
    assert!(!error.to_string().contains(&release.names[1]));
    assert_eq!(fetched(&server), [""; 0]);
}

#[test]
#[ignore = "needs nginx and LLVM 22"]
fn a_mirror_a_proxy_and_a_redirect_lead_to_the_objects_and_get_no_token() {
    let server = Nginx::start();
    let release = Release::on(&server);
    let redirect = format!("return 302 {}$request_uri?signed=1;", server.url());
    let front = Nginx::with(&format!("location / {{ {redirect} }}"));
    let builds = |user: &mut Project, url: &str| {
        user.env(TOKEN, "secret").env(URL, server.url());
        assert_eq!(contents(&try_build(user, url).unwrap()), release.code);
        let requests = server.take_requests();
        assert_eq!(requests.len(), 2);
        assert!(requests.iter().all(|seen| seen.authorization == "-"));
    };
    builds(release.user().env(MIRROR, server.url()), &front.url());
    assert_eq!(fetched(&front), [""; 0]);
    builds(&mut release.user(), &front.url());
    // nginx answers for any host that a request names, so no such host is looked up.
    builds(
        release.user().env("http_proxy", server.url()),
        "http://objects.invalid",
    );
    builds(
        release.user().env("SSL_CERT_FILE", server.certificate()),
        &server.https_url(),
    );

    // As in a git dependency, which Cargo checks out without Git LFS.
    let mut user = release.user();
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n";
    user.write(format!("prebuilt/k/{}", release.names[0]), pointer);
    builds(&mut user, &server.url());
}

const FAULTS: &str = "
    location /broken/ { return 503; }
    location /closes/ { return 444; }
    location /loops/ { return 302 $request_uri; }
    location /page/ { return 200 '<html>Please sign in</html>'; }
    location /trickles/ { alias FILES/; limit_rate_after 400; limit_rate 20; }
    location /huge/ { rewrite ^ /huge last; }
    location /endless/ { rewrite ^ /unsized last; }
    location = /unsized { alias FILES/huge; sub_filter a b; sub_filter_types *; }
";

#[test]
#[ignore = "needs nginx and LLVM 22"]
fn each_fault_of_a_server_costs_a_warning_and_a_compile() {
    if is_build_script() {
        return downloading_script();
    }
    let server = Nginx::with(FAULTS);
    let release = Release::on(&server);
    let flipped = server.files().join("flipped");
    fs::create_dir(&flipped).unwrap();
    for (name, code) in release.names.iter().zip(&release.code) {
        let mut bytes = code.clone();
        bytes[code.len() / 2] ^= 1;
        fs::write(flipped.join(name), bytes).unwrap();
    }
    // A terabyte, so that a client that did not stop reading would not end.
    let huge = fs::File::create(server.files().join("huge")).unwrap();
    huge.set_len(1 << 40).unwrap();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();

    let at = |path: &str| format!("{}/{path}", server.url());
    let cases = [
        (at("absent"), "404 Not Found"),
        (at("broken"), "503 Service"),
        (at("closes"), "could not get"),
        (at("loops"), "redirects too often"),
        (at("page"), "another hash"),
        (at("flipped"), "another hash"),
        // It takes long enough for a line of progress.
        (at("trickles"), " MB, "),
        (at("huge"), "sent more than"),
        (at("endless"), "sent more than"),
        (
            format!("http://{}", silent.local_addr().unwrap()),
            "too slow",
        ),
        (server.https_url(), "certificate"),
    ];
    let test = "downloads::each_fault_of_a_server_costs_a_warning_and_a_compile";
    std::thread::scope(|scope| {
        for (url, warning) in &cases {
            let release = &release;
            scope.spawn(move || {
                let mut user = release.user_with_toolchain();
                user.env("OBJECTS_URL", url)
                    .env("KERNELSMITH_PROGRESS", "")
                    .env("TERM", "dumb");
                // Progress goes to the standard error of the script's parent, which must be ours to read.
                let script = as_build_script(&user, test);
                let mut shell = user.as_build_script("sh");
                shell.args(["-c", r#""$0" "$@" && true"#]);
                let printed = succeeds(shell.arg(script.get_program()).args(script.get_args()));
                assert_has(
                    &printed,
                    &[&format!("from {url}: "), warning, "compiling instead"],
                );
                assert!(!printed.contains("renew"), "{printed}");
                assert_eq!(
                    fs::read(user.path("objects")).unwrap(),
                    release.code.concat()
                );
                for file in files_below(&user.out()) {
                    assert!(!file.to_string_lossy().ends_with("-partial"), "{file:?}");
                }
            });
        }
    });
    // A server that may recover gets three tries, and one that has answered gets one.
    let paths = fetched(&server);
    let tries = |dir: &str| {
        let wanted = format!("{dir}/{}", release.names[0]);
        paths.iter().filter(|path| **path == wanted).count()
    };
    assert_eq!(tries("broken"), 3);
    assert!(tries("flipped") <= 1);
}

#[test]
#[ignore = "needs nginx and LLVM 22"]
fn a_check_finds_an_object_that_was_never_uploaded() {
    let server = Nginx::start();
    let mut release = Release::on(&server);
    let author = release.author.env(MODE, "check");
    try_build(
        author.env("KERNELSMITH_AMDGPU_ARCH_LIST", "gfx90a"),
        &server.url(),
    )
    .unwrap();
    fs::remove_file(server.files().join(&release.names[1])).unwrap();
    let error = try_build(author, &server.url()).unwrap_err();
    assert_has(error, &["404", "upload", &release.names[1]]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_package_needs_the_manifest_and_not_the_objects() {
    if is_build_script() {
        return downloading_script();
    }
    let mut author = machine("", 1);
    author
        .env(MODE, "update")
        .env("OBJECTS_URL", "http://127.0.0.1");
    let update = |excluded: &str| {
        let package =
            format!("[package]\nname = \"p\"\nversion = \"0.1.0\"\nexclude = [{excluded:?}]\n");
        author
            .write("Cargo.toml", package + "[workspace]\n")
            .write("src/lib.rs", "");
        let test = "downloads::a_package_needs_the_manifest_and_not_the_objects";
        succeeds(as_build_script(&author, test).env("CARGO_HOME", author.home.path()))
    };
    assert_has(update("/prebuilt/"), &["leaves out 1 of", "k.manifest"]);
    let printed = update("/prebuilt/*/");
    assert!(!printed.contains("warning"), "{printed}");
}

#[test]
fn a_url_that_cannot_serve_is_refused_before_any_compile() {
    let project = machine("", 1);
    for url in ["", "example.invalid/a", "ftp://h", "https://u:secret@h"] {
        let error = try_build(&project, url).unwrap_err();
        assert_has(&error, &["prebuilt_url(): this is not a URL"]);
        assert!(!error.to_string().contains("secret"));
    }
    let mut no_folder = builder();
    no_folder.prebuilt_url("http://127.0.0.1");
    let error = project.kernels().add(&no_folder).compile().unwrap_err();
    assert_has(error, &["call `prebuilt` too"]);
}

#[test]
#[ignore = "needs nginx and nvcc 13"]
fn cuda_launchers_and_libraries_come_from_a_server() {
    let server = Nginx::start();
    let build = |project: &Project| {
        let mut kernels = project.kernels();
        for name in ["module", "library"] {
            let mut cuda = CudaExt::new(name);
            cuda.file("a.cu")
                .arch("80")
                .prebuilt("prebuilt")
                .prebuilt_url(server.url());
            match name {
                "module" => cuda.launchers(Launchers::Raw),
                _ => cuda.output(CudaOutput::StaticLib),
            };
            kernels.add(&cuda);
        }
        let built = kernels.compile().unwrap();
        let launchers = built.generated_file().with_extension("launchers.rs");
        (contents(&built), fs::read_to_string(launchers).unwrap())
    };
    let mut author = machine("", 0);
    author.env("CUDA_HOME", light_cuda()).env(MODE, "update");
    author.write(
        "a.cu",
        "extern \"C\" __global__ void fill(int *p) { *p = 1; }\n",
    );
    let expected = build(&author);
    assert_has(&expected.1, &["fn fill"]);
    for entry in fs::read_dir(author.path("prebuilt")).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            upload(&path, &server);
        }
    }

    let mut user = machine("", 0);
    copy_tree(&author.root, &user.root);
    user.env("CUDA_HOME", "").path_without_compilers();
    assert!(build(&user) == expected);
    assert_eq!(fetched(&server).len(), files_below(&server.files()).len());
}
