"""Real nginx on loopback, for the benchmarks and the ports. It serves a directory, and stores what is PUT there."""

import argparse
import contextlib
import os
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

CONFIG = """daemon off; master_process off; pid pid;
events {{}}
http {{
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; scgi_temp_path temp; uwsgi_temp_path temp;
    access_log off;
    client_max_body_size 0;
    server {{ listen 127.0.0.1:{port}; root "{files}"; dav_methods PUT; }}
}}
"""


def url(port: int) -> str:
    return f"http://127.0.0.1:{port}"


@contextlib.contextmanager
def serving(files: Path) -> Iterator[int]:
    """Gives the server's port."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    with tempfile.TemporaryDirectory() as prefix:
        Path(prefix, "nginx.conf").write_text(CONFIG.format(port=port, files=files.resolve()))
        command = [os.environ["KERNELSMITH_TEST_NGINX"], "-p", prefix, "-c", "nginx.conf", "-e", "stderr"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                # It writes its process ID once it listens.
                while not Path(prefix, "pid").exists():
                    if process.poll() is not None:
                        sys.exit("nginx did not start")
                    time.sleep(0.01)
                yield port
            finally:
                process.kill()


@contextlib.contextmanager
def delaying(server_port: int, seconds: float) -> Iterator[int]:
    """Gives the port of a relay that holds each GET back, as distance does. nginx itself can only queue requests."""

    def relay(source: socket.socket, sink: socket.socket) -> None:
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError):
            while piece := source.recv(1 << 16):
                if piece.startswith(b"GET /"):
                    time.sleep(seconds)
                sink.sendall(piece)
            sink.shutdown(socket.SHUT_WR)

    class Connection(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection(("127.0.0.1", server_port)) as server:
                threading.Thread(target=relay, args=(self.request, server), daemon=True).start()
                relay(server, self.request)

    class Relay(socketserver.ThreadingTCPServer):
        # A build opens more connections at once than the default allows for.
        request_queue_size = 64

    with Relay(("127.0.0.1", 0), Connection) as listener:
        threading.Thread(target=listener.serve_forever).start()
        try:
            yield listener.server_address[1]
        finally:
            listener.shutdown()


def main() -> None:
    parser = argparse.ArgumentParser(description="Runs a command while nginx serves a directory at $SERVER_URL.")
    parser.add_argument("directory", type=Path)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    with serving(args.directory) as port:
        sys.exit(subprocess.call(args.command, env=os.environ | {"SERVER_URL": url(port)}))


if __name__ == "__main__":
    main()
