"""A loopback proxy that stands for a bad network in front of a test's own server."""

import http.client
import socket
import struct
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

LOSE_REPLY, RESET, REFUSE = "lose the reply", "reset", "refuse as MLflow does"


@contextmanager
def proxy(server_url, fault):
    """Gives its URL. `fault(path, body)` says what befalls a request: None, an HTTP status, or one of the above."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            befalls = fault(self.path, body)
            if isinstance(befalls, int):
                return self.answer(befalls, b"try later", {"Retry-After": "0"} if befalls == 429 else {})
            if befalls == REFUSE:
                refusal = b'{"error_code": "INVALID_PARAMETER_VALUE", "message": "not this one"}'
                return self.answer(400, refusal, {"Content-Type": "application/json"})
            if befalls == RESET:
                return self.hang_up()
            with closing(http.client.HTTPConnection(urlsplit(server_url).netloc)) as server:
                server.request(self.command, self.path, body, dict(self.headers))
                reply = server.getresponse()
                content = reply.read()
            if befalls == LOSE_REPLY:
                return self.hang_up()
            return self.answer(reply.status, content, {"Content-Type": reply.getheader("Content-Type", "")})

        do_GET = do_POST = do_PUT = relay

        def answer(self, status, content, headers):
            self.send_response_only(status)
            for name, value in {**headers, "Content-Length": len(content)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        def hang_up(self):
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.handle_error = lambda *_: None  # Clients get killed on purpose.
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{listener.server_port}"
        finally:
            listener.shutdown()
