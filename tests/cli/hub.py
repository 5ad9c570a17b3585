"""A loopback server that serves repo/ as the Hub serves "owner/name", and under /plain/ as any server does."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote, urlsplit

from program import report

MODEL = "hf:owner/name"
COMMIT = "c0ffee" + "0" * 34


class Hub(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.folder = Path("repo").resolve()
        self.latency, self.page_size, self.ignores_range, self.files_from = 0, 1000, False, None
        self.next_page = 'rel="next"'
        self.intercept = lambda handler: False  # True once it has dealt with the request itself.
        self.requests, self.furthest = [], {}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, address):
        pass  # The client hangs up on purpose.


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        hub, url = self.server, urlsplit(self.path)
        hub.requests.append((self.path, self.headers.get("Authorization")))
        time.sleep(hub.latency)
        if hub.intercept(self):
            return None
        if url.path.startswith("/api/models/owner/name/revision/"):
            return self.reply(200, json.dumps({"sha": COMMIT}).encode())
        if url.path == f"/api/models/owner/name/tree/{COMMIT}":
            return self.listing(int(parse_qs(url.query).get("cursor", [0])[0]))
        if url.path.startswith("/plain/"):
            return self.file(unquote(url.path.removeprefix("/plain/")))
        name = unquote(url.path.removeprefix(f"/owner/name/resolve/{COMMIT}/"))
        if name.startswith("/"):
            return self.reply(401, X_Error_Code="RepoNotFound") if name.count("/") > 2 else self.reply(404)
        return (
            self.reply(302, Location=f"{hub.files_from.url}/plain/{quote(name)}") if hub.files_from else self.file(name)
        )

    def listing(self, first):
        hub = self.server
        files = sorted(path for path in hub.folder.rglob("*") if path.is_file())
        end = first + hub.page_size
        page = [
            {"type": "file", "path": str(path.relative_to(hub.folder)), "size": path.stat().st_size}
            for path in files[first:end]
        ]
        link = f"<{hub.url}{urlsplit(self.path).path}?cursor={end}>; {hub.next_page}"
        more = {"Link": link} if end < len(files) else {}
        self.reply(200, json.dumps(page).encode(), **more)

    def file(self, name):
        path = self.server.folder / name
        if not path.is_file():
            return self.reply(404, X_Error_Code="EntryNotFound")
        size = path.stat().st_size
        first, last = map(int, re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"]).groups())
        self.server.furthest[name] = max(last, self.server.furthest.get(name, 0))
        with path.open("rb") as file:
            if self.server.ignores_range:
                self.reply(200, length=size)
                while chunk := file.read(2**16):
                    self.wfile.write(chunk)
                return None
            if first >= size:
                return self.reply(416, Content_Range=f"bytes */{size}")
            file.seek(first)
            body = file.read(last + 1 - first)
        return self.reply(206, body, Content_Range=f"bytes {first}-{first + len(body) - 1}/{size}")

    def reply(self, status, body=b"", length=None, **headers):
        self.send_response(status)
        for name, value in {"Content_Length": length or len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = length is not None
        return True

    def log_message(self, *arguments):
        pass


def counts(model, *flags):
    estimate = report("estimate", model, *flags)
    return estimate["weight_bytes"], estimate["tensor_bytes"], estimate["files"], estimate["banks"]


def fail_on(hub, part, times, act):
    left = iter(range(times))
    hub.intercept = lambda handler: part in handler.path and next(left, None) is not None and act(handler)
