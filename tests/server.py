"""A file server on loopback, with fault injection."""

import gzip
import hashlib
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import unquote

ERROR_PAGE = b"<!DOCTYPE html><html><body>Service unavailable</body></html>"


class Response(NamedTuple):
    status: int
    body: bytes = b""
    headers: tuple[tuple[str, str], ...] = ()


class FaultyHandler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        name = unquote(self.path.rpartition("/")[2])
        self.server.requests.append((name, self.headers.get("Range")))
        faults = self.server.faults.get(name)
        fault = faults.pop(0) if faults else ""
        path = self.server.directory / name
        if isinstance(fault, Response):
            self.send(fault)
        elif fault.isdigit():
            self.send(Response(int(fault)))
        elif not path.is_file():
            self.send(Response(404))
        elif fault == "redirect":
            self.send(Response(302, headers=(("Location", f"/moved/{name}"),)))
        elif fault == "page":
            self.send(Response(200, ERROR_PAGE, (("Content-Type", "text/html"),)))
        elif fault == "encode":
            self.send(
                Response(200, gzip.compress(path.read_bytes()), (("Content-Encoding", "gzip"),))
            )
        elif fault == "declare encoding":
            self.send(Response(200, path.read_bytes(), (("Content-Encoding", "gzip"),)))
        else:
            self.send_file(path.read_bytes(), fault)

    def send_file(self, content, fault):
        etag = f'"{hashlib.sha256(content).hexdigest()}"'
        headers = [] if "no validator" in fault else [("ETag", etag)]
        byte_limit = len(content) // 5 if "cut" in fault else None
        is_range_valid = "Range" in self.headers and self.headers.get("If-Range", etag) == etag
        if not is_range_valid or "ignore range" in fault:
            self.send(Response(200, content, tuple(headers)), byte_limit)
            return
        start = int(self.headers["Range"].removeprefix("bytes=").partition("-")[0])
        if start >= len(content):
            self.send(Response(416))
            return
        headers.append(("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}"))
        self.send(Response(206, content[start:], tuple(headers)), byte_limit)

    def send(self, response, byte_limit=None):
        self.send_response_only(response.status)
        self.send_header("Content-Length", str(len(response.body)))
        for name, value in response.headers:
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):  # a client may disconnect once it has read the headers
            self.wfile.write(response.body[:byte_limit])


@contextmanager
def serve_directory(directory, faults=None, ssl_context=None):
    """Yield a running server, with the attributes `url`, `directory`, `faults` and `requests`.

    `faults` maps a file name to the faults of its first requests. A fault is a `Response`, a status
    code as text, "redirect", "page" (HTML with status 200), "encode" (adds a gzip content
    encoding), "declare encoding" (only its header), or any combination of "cut" (disconnects after
    a fifth of the file's length), "ignore range" and "no validator" (omits the ETag).

    `requests` lists the file name and Range header of each request.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), FaultyHandler) as server:
        scheme = "http"
        if ssl_context:
            scheme = "https"
            server.socket = ssl_context.wrap_socket(server.socket, server_side=True)
        server.url = f"{scheme}://127.0.0.1:{server.server_port}"
        server.directory = directory
        server.faults = faults or {}
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
