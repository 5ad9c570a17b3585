"""Serves local folders as the Hub serves repositories, on the loopback interface: a listing, and ranged reads."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

MOST_BYTES = 2**28


class LoopbackHub(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, latency: float = 0) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.latency = latency
        self.folder: Path | None = None  # Every repository is this one.
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: LoopbackHub

    def do_GET(self) -> None:
        path, folder = unquote(urlsplit(self.path).path), self.server.folder
        time.sleep(self.server.latency)
        if folder is None or "/../" in path:
            self.reply(404, b"")
        elif "/revision/" in path:
            self.reply(200, b'{"sha": "main"}')
        elif path.startswith("/api/models/"):
            sizes = {str(file.relative_to(folder)): file.stat().st_size for file in folder.rglob("*") if file.is_file()}
            self.reply(
                200, json.dumps([{"type": "file", "path": name, "size": sizes[name]} for name in sizes]).encode()
            )
        elif (file := folder / path.partition("/resolve/main/")[2].lstrip("/")).is_file():
            self.send_range(file)
        else:
            self.reply(404, b"")

    def send_range(self, path: Path) -> None:
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        first, last = (int(wanted[1]), int(wanted[2])) if wanted else (0, MOST_BYTES)
        if wanted and first >= path.stat().st_size:
            return self.reply(416, b"")
        with path.open("rb") as file:
            file.seek(first)
            body = file.read(min(last + 1 - first, MOST_BYTES))
        return self.reply(206 if wanted else 200, body, f"bytes {first}-{first + len(body) - 1}/{path.stat().st_size}")

    def reply(self, status: int, body: bytes, extent: str = "") -> None:
        self.send_response(status)
        if status == 206:
            self.send_header("Content-Range", extent)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass
