"""The live page's web server, on loopback.

Everything is served under a secret path, which keeps out other sites and other users of this
machine. The Host and Origin headers are checked too, against DNS rebinding and a leaked address.
"""

import json
import secrets
import socketserver
import threading
from collections import deque
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from typing import Any

from controller.daemon.client import ask
from hardware.errors import SwingupError

FILES = {
    "": ("index.html", "text/html"),
    "page.css": ("page.css", "text/css"),
    "page.js": ("page.js", "text/javascript"),
    "plot.js": ("plot.js", "text/javascript"),
    "rigs.js": ("rigs.js", "text/javascript"),
}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
COMMANDS = {"stop": (), "arm": (), "target": ("position",), "push": ("axis", "speed")}
MAX_BODY_BYTES = 1024
MAX_CONNECTIONS = 64
SHOWN_TICK_S = 0.01  # faster boards are thinned to this
MAX_SHOWN_AT_ONCE = 8  # and a board that outruns real time, further
HISTORY_MESSAGES = 700  # more than the ten seconds that the plots show


class PageServer(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True
    request_queue_size = 32

    def __init__(self, port: int, daemon_name: str, header: dict[str, Any]) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise SwingupError(
                f"Can't serve the page on port {port} ({error}). Choose another --page-port."
            ) from None
        port = self.server_address[1]
        self.hosts = (f"127.0.0.1:{port}", f"localhost:{port}")
        self.secret = secrets.token_urlsafe(12)
        self.url = f"http://{self.hosts[0]}/{self.secret}/"
        self.daemon_name = daemon_name
        self.greeting = _message("rig", header)
        self._history: deque[bytes] = deque(maxlen=HISTORY_MESSAGES)
        self._count = 0
        self._news = threading.Condition()
        self._stride = max(round(SHOWN_TICK_S / header["rig"]["tick_s"]), 1)
        self._thinned: list[dict[str, Any]] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def verify_request(self, request: object, client_address: object) -> bool:
        return threading.active_count() < MAX_CONNECTIONS

    def ticks(self, ticks: list[dict[str, Any]]) -> None:
        shown, stride = [], max(self._stride, len(ticks) // MAX_SHOWN_AT_ONCE)
        for tick in ticks:
            self._thinned.append(tick)
            if len(self._thinned) >= stride:
                shown.append(tick | {"latency_s": max(t["latency_s"] for t in self._thinned)})
                self._thinned.clear()
        self._publish("ticks", shown)

    def event(self, event: dict[str, Any]) -> None:
        self._publish("notice", event)

    def status(self, status: dict[str, Any]) -> None:
        self._publish("status", status)

    def _publish(self, kind: str, content: object) -> None:
        with self._news:
            self._history.append(_message(kind, content))
            self._count += 1
            self._news.notify_all()

    def news_after(self, seen: int) -> tuple[bytes, int]:
        """The kept messages after the first `seen`, and the new count."""
        with self._news:
            if not self._news.wait_for(lambda: self._count > seen, timeout=2.0):
                return b":\n\n", seen  # a comment, whose sending shows if the browser has gone
            return b"".join(list(self._history)[seen - self._count :]), self._count


def _message(kind: str, content: object) -> bytes:
    return f"event: {kind}\ndata: {json.dumps(content)}\n\n".encode()


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    timeout = 5.0

    def handle(self) -> None:
        with suppress(OSError):  # the browser has gone
            super().handle()

    def log_message(self, format: str, *arguments: object) -> None:
        pass

    def do_GET(self) -> None:
        page = self._page()
        if page in FILES:
            name, kind = FILES[page]
            self._reply(HTTPStatus.OK, kind, (files(__package__) / "page" / name).read_bytes())
        elif page == "events":
            self._reply(HTTPStatus.OK, "text/event-stream", self.server.greeting)
            seen = 0
            while True:
                news, seen = self.server.news_after(seen)
                self.wfile.write(news)
        else:
            self._refuse(HTTPStatus.FORBIDDEN, "Open the address that `swingup status` shows.")

    def do_POST(self) -> None:
        command = self._page()
        if command not in COMMANDS or self.headers["Origin"] != f"http://{self.headers['Host']}":
            self._refuse(HTTPStatus.FORBIDDEN, "Only the live page itself may send commands.")
            return
        try:
            length = int(self.headers["Content-Length"] or 0)
            if not 0 <= length <= MAX_BODY_BYTES:
                raise ValueError
            body = json.loads(self.rfile.read(length) or "{}")
            arguments = {key: body[key] for key in COMMANDS[command]}
        except (ValueError, KeyError, TypeError, RecursionError):
            self._refuse(HTTPStatus.BAD_REQUEST, "The command is malformed.")
            return
        try:
            status = ask(self.server.daemon_name, command, **arguments)
        except SwingupError as error:
            self._refuse(HTTPStatus.CONFLICT, str(error))
        else:
            self._reply(HTTPStatus.OK, "application/json", json.dumps(status).encode())

    def _page(self) -> str | None:
        """The path below the secret, if the request may be served at all."""
        secret, slash, page = self.path[1:].partition("?")[0].partition("/")
        known = secrets.compare_digest(secret.encode(), self.server.secret.encode())
        return page if known and slash and self.headers["Host"] in self.server.hosts else None

    def _refuse(self, code: HTTPStatus, reason: str) -> None:
        self._reply(code, "text/plain", reason.encode())

    def _reply(self, code: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(code)
        for name, value in (HEADERS | {"Content-Type": f"{kind}; charset=utf-8"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
