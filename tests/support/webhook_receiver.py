"""A lab's other system, on loopback."""

import contextlib
import ssl
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Receiver(ThreadingHTTPServer):
    """Answers with `statuses` in turn, and then with 204. For a status of 0 it never finishes its answer."""

    def __init__(self, host: str, port: int) -> None:
        super().__init__((host, port), _Handler)
        self.url = f"http://{host}:{self.server_port}/hook?key=1"
        self.statuses: list[int] = []
        self.redirect_to = ""
        self.requests: list[tuple[str, dict[str, str], bytes]] = []


class _Handler(BaseHTTPRequestHandler):
    server: Receiver

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.path, dict(self.headers), body))
        status = self.server.statuses.pop(0) if self.server.statuses else 204
        with contextlib.suppress(OSError):
            while not status:
                self.wfile.write(b"H")
                time.sleep(0.05)
            self.send_response_only(status, "The receiver's own words")
            self.send_header("Location", self.server.redirect_to)
            self.end_headers()

    do_GET = do_POST


@contextlib.contextmanager
def receiver(host: str = "127.0.0.1", port: int = 0, tls: ssl.SSLContext | None = None) -> Iterator[Receiver]:
    with Receiver(host, port) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
