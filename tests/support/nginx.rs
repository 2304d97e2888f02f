//! Real nginx on loopback, for one test. It serves a directory, and stores what is PUT there.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;

use super::{Project, required, succeeds};

pub struct Nginx {
    dir: tempfile::TempDir,
    process: Child,
    port: u16,
    tls_port: u16,
}

/// A line of the access log.
#[derive(Debug)]
pub struct Request {
    pub method: String,
    pub status: u16,
    /// As `Host` gave it, without the port.
    pub host: String,
    pub path: String,
    /// `-` if there was none.
    pub authorization: String,
}

impl Nginx {
    pub fn start() -> Self {
        Self::with("")
    }

    /// `directives` go into the `server` block. `FILES` in them stands for [`Self::files`].
    pub fn with(directives: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(dir.path().join("files")).unwrap();
        make_certificate(dir.path());
        // Another test may take a port between our look and nginx's start.
        for _ in 0..5 {
            let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
            let [port, tls_port] = listeners.map(|listener| listener.local_addr().unwrap().port());
            let config = config(dir.path(), port, tls_port, directives);
            fs::write(dir.path().join("nginx.conf"), config).unwrap();
            if let Some(process) = launch(dir.path()) {
                return Self {
                    dir,
                    process,
                    port,
                    tls_port,
                };
            }
        }
        let errors = fs::read_to_string(dir.path().join("errors")).unwrap();
        panic!("nginx did not start:\n{errors}");
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Only a client that trusts [`Self::certificate`] can use it.
    pub fn https_url(&self) -> String {
        format!("https://127.0.0.1:{}", self.tls_port)
    }

    pub fn certificate(&self) -> PathBuf {
        self.dir.path().join("certificate.pem")
    }

    pub fn files(&self) -> PathBuf {
        self.dir.path().join("files")
    }

    /// The requests since the last time.
    pub fn take_requests(&self) -> Vec<Request> {
        // nginx logs a request after its answer. It has one thread, so it has done so once it answers another.
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        std::io::Write::write_all(&mut stream, b"GET /unlogged HTTP/1.0\r\n\r\n").unwrap();
        std::io::copy(&mut stream, &mut std::io::sink()).unwrap();

        let log = self.dir.path().join("requests");
        let text = fs::read_to_string(&log).unwrap();
        fs::write(log, "").unwrap();
        let mut requests = Vec::new();
        for line in text.lines() {
            let fields: Vec<_> = line.splitn(5, ' ').collect();
            requests.push(Request {
                method: fields[0].into(),
                status: fields[1].parse().unwrap(),
                host: fields[2].into(),
                path: fields[3].into(),
                authorization: fields[4].into(),
            });
        }
        requests
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Hides the network settings of the person who runs the tests.
pub fn forget_network_settings(project: &mut Project) {
    for name in ["http_proxy", "https_proxy", "all_proxy", "no_proxy"] {
        project.env(name, "").env(&name.to_uppercase(), "");
    }
    project
        .env("CARGO_HTTP_PROXY", "")
        .env("CARGO_NET_OFFLINE", "");
}

fn make_certificate(dir: &Path) {
    let args = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false -keyout key.pem -out certificate.pem";
    let mut openssl = Command::new("openssl");
    succeeds(openssl.args(args.split(' ')).current_dir(dir));
}

fn config(dir: &Path, port: u16, tls_port: u16, directives: &str) -> String {
    let dir = dir.display();
    let directives = directives.replace("FILES", &format!("{dir}/files"));
    format!(
        "daemon off; master_process off; pid {dir}/pid;
        events {{}}
        http {{
            client_body_temp_path {dir}/temp; proxy_temp_path {dir}/temp; fastcgi_temp_path {dir}/temp;
            scgi_temp_path {dir}/temp; uwsgi_temp_path {dir}/temp;
            log_format short '$request_method $status $host $request_uri $http_authorization';
            access_log {dir}/requests short;
            client_max_body_size 0;
            server {{
                listen 127.0.0.1:{port};
                listen 127.0.0.1:{tls_port} ssl;
                ssl_certificate {dir}/certificate.pem; ssl_certificate_key {dir}/key.pem;
                root {dir}/files;
                dav_methods PUT;
                location = /unlogged {{ access_log off; return 204; }}
                {directives}
            }}
        }}"
    )
}

/// `None` if nginx gave up. It writes its process ID once it listens.
fn launch(dir: &Path) -> Option<Child> {
    let mut nginx = Command::new(required("KERNELSMITH_TEST_NGINX"));
    nginx.arg("-p").arg(dir);
    nginx.args(["-c", "nginx.conf", "-e", "errors"]);
    let mut process = nginx.spawn().unwrap();
    while !dir.join("pid").exists() {
        if process.try_wait().unwrap().is_some() {
            return None;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Some(process)
}
