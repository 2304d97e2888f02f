//! A slow, dead or lying server costs a bounded wait and a compile.

use std::io::Write;
use std::net::TcpListener;
use std::path::Path;

use kernelsmith::CMakeRuntime;

use crate::*;

/// Each serves the directory that a sound writer has filled.
const FAULTS: &str = "
    location /broken/ { return 500; }
    location /closes/ { return 444; }
    location /loops/ { return 302 $request_uri; }
    location /page/ { return 200 '<html>Please sign in</html>'; }
    location /denies/ { return 401; }
    location /trickles/ { alias FILES/; limit_rate_after 400; limit_rate 20; }
    location /huge/ { rewrite \\.blob$ /huge last; alias FILES/; }
    location /endless/ { rewrite \\.blob$ /unsized last; alias FILES/; }
    location = /unsized { alias FILES/huge; sub_filter a b; sub_filter_types *; }
";

/// The URL of a server whose answers end in trailers that never end, which nginx cannot be made to send.
fn endless_trailers() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut connection in listener.incoming().flatten() {
            std::thread::spawn(move || {
                let mut text =
                    "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n";
                while connection.write_all(text.as_bytes()).is_ok() {
                    text = "X: y\r\n";
                    std::thread::sleep(std::time::Duration::from_millis(500));
                }
            });
        }
    });
    url
}

#[test]
#[ignore = "needs nginx and LLVM 22"]
fn each_fault_of_a_server_gives_a_warning_and_the_right_code() {
    if is_build_script() {
        return build_script();
    }
    let server = Nginx::with(FAULTS);
    let first = writer(&server.url(), 1);
    let expected = contents(&build(&first));
    // A terabyte, so that a client that did not stop reading would not end.
    let huge = fs::File::create(server.files().join("huge")).unwrap();
    huge.set_len(1 << 40).unwrap();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();

    let at = |path: &str| format!("{}/{path}", server.url());
    let cases = [
        (at("broken"), "500 Internal Server Error"),
        (at("closes"), "could not read from"),
        (at("loops"), "redirects too often"),
        (at("page"), "a damaged file"),
        (
            at("denies"),
            "401 Unauthorized; check KERNELSMITH_REMOTE_CACHE_TOKEN",
        ),
        (at("trickles"), "too slow"),
        (endless_trailers(), "too slow"),
        (at("huge"), "a damaged file"),
        (at("endless"), "a damaged file"),
        (
            format!("http://{}", silent.local_addr().unwrap()),
            "too slow",
        ),
        // Nobody has told the client to trust it.
        (server.https_url(), "certificate"),
    ];
    let test = "bad_servers::each_fault_of_a_server_gives_a_warning_and_the_right_code";
    std::thread::scope(|scope| {
        for (url, warning) in &cases {
            let expected = &expected;
            scope.spawn(move || {
                let project = machine(url, 1);
                let printed = succeeds(&mut as_build_script(&project, test));
                assert_has(printed, &[&format!("the shared cache {url}: "), warning]);
                assert_eq!(fs::read(project.path("object")).unwrap(), expected[0]);
            });
        }
    });
}

#[test]
#[ignore = "needs nginx and LLVM 22"]
fn wrong_files_are_never_used_and_a_writer_mends_them() {
    let server = Nginx::start();
    let first = writer(&server.url(), 1);
    let expected = contents(&build(&first));

    let swap = |files: Vec<PathBuf>| {
        let texts: Vec<_> = files.iter().map(|file| fs::read(file).unwrap()).collect();
        for (file, text) in files.iter().zip(texts.iter().cycle().skip(1)) {
            fs::write(file, text).unwrap();
        }
    };
    let flip = |files: Vec<PathBuf>| {
        for file in files {
            let mut bytes = fs::read(&file).unwrap();
            let middle = bytes.len() / 2;
            bytes[middle] ^= 1;
            fs::write(file, bytes).unwrap();
        }
    };
    let remove = |files: Vec<PathBuf>| files.iter().for_each(|file| fs::remove_file(file).unwrap());
    let damages: [(&dyn Fn(_), _); 4] = [
        (&swap, "index"),
        (&flip, "index"),
        (&flip, "blob"),
        (&remove, "blob"),
    ];
    for (damage, extension) in damages {
        damage(files_on(&server, extension));
        let mender = writer(&server.url(), 1);
        let built = build(&mender);
        assert!(built.steps_run() > 0);
        assert_eq!(contents(&built), expected);
        assert_eq!(build(&machine(&server.url(), 1)).steps_run(), 0);
    }
}

/// Adds lines to the one entry of an index, with every hash made right.
fn forge(index: &Path, original: &str, lines: &str) {
    let seal = |body: &str| format!("{body}checksum\t{}\n", blake3::hash(body.as_bytes()));
    let unseal = |text: &str| text[..text.rfind("checksum\t").unwrap()].to_owned();
    let describe = |entry: &str| format!("{}\t{}", blake3::hash(entry.as_bytes()), entry.len());
    let (header, entry) = original.split_once('\0').unwrap();
    let forged = seal(&(unseal(entry) + lines));
    let header = seal(&unseal(header).replace(&describe(entry), &describe(&forged)));
    fs::write(index, format!("{header}\0{forged}")).unwrap();
}

#[test]
#[ignore = "needs nginx, CMake and Ninja"]
fn no_name_in_an_entry_leads_out_of_the_tree() {
    let server = Nginx::start();
    let outside = tempfile::tempdir().unwrap();
    // Whether the file was compiled.
    let build = |project: Project| {
        let list =
            "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_library(p STATIC a.c)\n";
        project
            .write("native/CMakeLists.txt", list)
            .write("native/a.c", "int a;");
        let mut cmake = CMakeRuntime::new("rt", project.path("native"));
        cmake.out_dir(project.out()).link_target("p").cache(true);
        for (name, value) in project.variables() {
            cmake.env(name, value);
        }
        let runtime = cmake.compile().unwrap();
        runtime.build_dir().join("CMakeFiles/p.dir/a.c.o").exists()
    };
    assert!(build(writer(&server.url(), 0)));
    let index = &files_on(&server, "index")[0];
    let original = fs::read_to_string(index).unwrap();
    let output = original.lines().find(|line| line.starts_with("file\t"));
    let digest = output.unwrap().split('\t').nth(2).unwrap();

    // This one is harmless, and shows that a forged entry is read at all.
    forge(
        index,
        &original,
        &format!("file\t$BASE/copy\t{digest}\tfalse\n"),
    );
    assert!(!build(machine(&server.url(), 0)));

    let outside_path = outside.path().display();
    let climb = "../".repeat(20);
    for lines in [
        format!("file\t{outside_path}/a\t{digest}\tfalse\n"),
        format!("file\t$BASE/new/{climb}{outside_path}/a\t{digest}\tfalse\n"),
        format!("link\t$BASE/l\t{outside_path}\nfile\t$BASE/l/a\t{digest}\tfalse\n"),
        format!("input\tread\t/dev/zero\t{digest}\n"),
    ] {
        forge(index, &original, &lines);
        assert!(build(machine(&server.url(), 0)), "{lines}");
        assert!(files_below(outside.path()).is_empty(), "{lines}");
    }
}
