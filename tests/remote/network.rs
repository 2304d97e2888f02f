//! The token, HTTPS, proxies and Cargo's offline setting.

use kernelsmith::{CMakeRuntime, CudaExt, CudaOutput};

use crate::support::light_cuda::light_cuda;
use crate::*;

const SECRET: &str = "a-secret-token";

fn has_secret(bytes: &[u8]) -> bool {
    String::from_utf8_lossy(bytes).contains(SECRET)
}

#[test]
#[ignore = "needs nginx, CMake, Ninja, LLVM 22 and nvcc 13"]
fn the_token_reaches_its_server_over_https_and_no_tool_or_file() {
    if is_build_script() {
        let mut cuda = CudaExt::new("ops");
        cuda.file("k/a.cu").arch("80").output(CudaOutput::StaticLib);
        cuda.compile().unwrap();
        let mut cmake = CMakeRuntime::new("rt", "native");
        cmake.link_target("p").cache(true).compile().unwrap();
        return build_script();
    }
    let demand = format!("if ($http_authorization != 'Bearer {SECRET}') {{ return 401; }}");
    let server = Nginx::with(&demand);
    let mut project = writer(&server.https_url(), 1);
    let seen = project.home.path().join("seen");
    let mut dirs = vec![project.home.path().join("tools")];
    dirs.extend(std::env::split_paths(&variable("PATH").unwrap()));
    for name in ["clang-22", "cc", "c++", "gcc", "ar", "cmake"] {
        // A script gets the variables that it names.
        let real = on_path(name);
        project.script(
            name,
            &format!("env >>{seen:?} # ${TOKEN}\nexec {real:?} \"$@\""),
        );
    }
    let list = format!(
        "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_library(p a.c)\nadd_definitions(-DT=$ENV{{{TOKEN}}})\n"
    );
    project
        .env("PATH", std::env::join_paths(dirs).unwrap())
        .env("CUDA_HOME", light_cuda())
        .env("CARGO_HTTP_CAINFO", server.certificate())
        .env("KERNELSMITH_VERBOSE", "on")
        .env(TOKEN, format!("{SECRET}\r\n"))
        .write("k/a.cu", "__global__ void k() {}")
        .write("native/CMakeLists.txt", list)
        .write("native/a.c", "int a;");

    let test = "network::the_token_reaches_its_server_over_https_and_no_tool_or_file";
    let printed = succeeds(&mut as_build_script(&project, test));
    assert!(!printed.contains("shared cache"), "{printed}");
    assert!(!printed.contains(SECRET) && !printed.contains(&format!("changed={TOKEN}")));
    assert!(seen.exists() && !files_on(&server, "index").is_empty());
    for dir in [project.home.path(), &server.files()] {
        for file in files_below(dir) {
            assert!(
                !has_secret(&fs::read(&file).unwrap_or_default()),
                "{file:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs nginx and LLVM 22"]
fn a_redirect_carries_the_token_only_to_the_same_server() {
    let store = Nginx::start();
    let front = Nginx::with(&format!(
        "location ~ ^/first(.*) {{ absolute_redirect off; return 308 /second$1; }}
         location ~ ^/second(.*) {{ return 307 {}$1; }}",
        store.url()
    ));
    let url = format!("{}/first", front.url());
    build(writer(&url, 1).env(TOKEN, SECRET));
    assert_eq!(build(machine(&url, 1).env(TOKEN, SECRET)).steps_run(), 0);
    let at_front = front.take_requests();
    assert!(at_front.iter().any(|seen| seen.path.starts_with("/second")));
    assert!(
        at_front
            .iter()
            .all(|seen| seen.authorization.contains(SECRET))
    );
    assert!(
        store
            .take_requests()
            .iter()
            .all(|seen| seen.authorization == "-")
    );

    // Anyone on the way could answer in place of a server that HTTPS has led to plain HTTP.
    let mut secure = machine(&format!("{}/first", front.https_url()), 1);
    assert!(build(secure.env("SSL_CERT_FILE", front.certificate())).steps_run() > 0);
    assert!(!front.take_requests().is_empty() && store.take_requests().is_empty());
}

#[test]
#[ignore = "needs nginx and LLVM 22"]
fn a_proxy_is_used_and_gets_no_token_in_the_clear() {
    if is_build_script() {
        return build_script();
    }
    // nginx answers for any host that a request names, so no such host is looked up.
    let proxy = Nginx::start();
    let mut project = writer("http://cache.invalid", 1);
    project.env("http_proxy", proxy.url()).env(TOKEN, SECRET);
    let test = "network::a_proxy_is_used_and_gets_no_token_in_the_clear";
    let printed = succeeds(&mut as_build_script(&project, test));
    assert_has(printed, &["TOKEN is not sent, since plain HTTP"]);
    let requests = proxy.take_requests();
    assert!(requests.iter().any(|seen| seen.status == 201));
    for seen in requests {
        assert_eq!((&*seen.host, &*seen.authorization), ("cache.invalid", "-"));
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs nginx and LLVM 22"]
fn no_request_is_made_however_cargo_is_told_to_stay_offline() {
    if is_build_script() {
        return build_script();
    }
    let server = Nginx::start();
    let mut project = writer(&server.url(), 1);
    let test = "network::no_request_is_made_however_cargo_is_told_to_stay_offline";
    let script = as_build_script(&project, test);
    let script = format!(
        "fn main() {{ use std::os::unix::process::CommandExt;
        println!(\"cargo::rerun-if-env-changed=RUN\");
        panic!(\"{{}}\", std::process::Command::new({:?}).args({:?}).exec()); }}",
        script.get_program(),
        Vec::from_iter(script.get_args())
    );
    let manifest = "[package]\nname = \"offline\"\nedition = \"2024\"\n[workspace]\n";
    project
        .write("Cargo.toml", manifest)
        .write("src/lib.rs", "")
        .write("build.rs", script);
    project.target = project.home.path().join("target");
    // Cargo and rustc then need nothing from the home directory.
    let rustc = std::path::Path::new(env!("CARGO")).with_file_name("rustc");
    project.env("RUSTC", rustc).env("CARGO_HOME", "");

    let asks_server = |cargo: &mut Command| {
        let printed = succeeds(cargo.arg("-vv").env("RUN", fastrand::u64(..).to_string()));
        assert_has(printed, &["steps run"]);
        !server.take_requests().is_empty()
    };
    assert!(asks_server(&mut project.cargo("check")));
    assert!(!asks_server(&mut project.cargo("check --offline")));
    assert!(!asks_server(&mut project.cargo("check --frozen")));
    assert!(!asks_server(
        &mut project.cargo("check --config net.offline=true")
    ));
    assert!(!asks_server(
        project.cargo("check").env("CARGO_NET_OFFLINE", "true")
    ));
    project.write("../.cargo/config.toml", "[net]\noffline = true\n");
    assert!(!asks_server(&mut project.cargo("check")));
    assert!(asks_server(
        project.cargo("check").env("CARGO_NET_OFFLINE", "false")
    ));
}
