"""A loopback gateway in front of a test's server, which records requests and misbehaves as planned."""

import http.client
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Reply:
    """What the client gets in place of the server's answer. Without a status, the connection just closes."""

    status: int | None
    headers: dict = field(default_factory=dict, repr=False)
    body: bytes = field(default=b"", repr=False)
    forward: bool = False


RESET = Reply(None)
LOSE_REPLY = Reply(None, forward=True)


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict
    time: float


class Gateway(ThreadingHTTPServer):
    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target = urlsplit(target).netloc
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self._plans = {}

    def plan(self, part_of_path, *replies):
        """The next requests whose path holds this text get these replies. None lets one pass."""
        self._plans.setdefault(part_of_path, []).extend(replies)

    def next_reply(self, path):
        return next((plan.pop(0) for part, plan in self._plans.items() if part in path and plan), None)


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(Request(self.path, dict(self.headers), time.monotonic()))
        reply = self.server.next_reply(self.path)
        if reply is None or reply.forward:
            with closing(http.client.HTTPConnection(self.server.target)) as upstream:
                upstream.request(self.command, self.path, body, dict(self.headers))
                response = upstream.getresponse()
                reply = reply or Reply(response.status, body=response.read())
        if reply.status:
            self.send_response(reply.status)
            for header in {**reply.headers, "Content-Length": len(reply.body)}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(reply.body)

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


@contextmanager
def gateway(target, tls=None):
    with Gateway(target) as running:
        if tls:
            running.socket = tls.wrap_socket(running.socket, server_side=True)
            running.url = running.url.replace("http", "https")
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield running
        finally:
            running.shutdown()
