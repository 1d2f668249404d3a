"""An HTTP listener on loopback that starts and stops at once."""

import json
import socket
import socketserver
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler


class Exchange(BaseHTTPRequestHandler):
    """One connection. Each request on it is handed to the listener's `respond`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.content = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.fields = {name.lower(): value for name, value in self.headers.items()}
        self.server.respond(self)

    def do_POST(self):
        self.do_GET()

    def handle(self):
        with suppress(OSError):  # The client may hang up whenever it likes.
            super().handle()

    def log_message(self, *_):
        pass

    def send_whole(self, status, body, headers=()):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        kind = "text/html" if isinstance(body, str) else "application/json"
        self._send_head(status, {"content-type": kind, "content-length": len(content)}, headers)
        self.wfile.write(content)

    def begin_stream(self, headers=()):
        self._unsent = bytearray()
        usual = {"content-type": "text/event-stream", "transfer-encoding": "chunked"}
        self._send_head(200, usual, headers)

    def send_chunk(self, chunk, *, at_once=True):
        """An empty chunk ends the stream. One that is not sent at once waits for `flush`."""
        self._unsent += b"%x\r\n%s\r\n" % (len(chunk), chunk)
        if at_once:
            self.flush()

    def flush(self):
        unsent, self._unsent = self._unsent, bytearray()
        self.wfile.write(unsent)

    def _send_head(self, status, usual, headers):
        self.send_response(status)
        for name, value in (usual | dict(headers)).items():
            self.send_header(name, str(value))
        self.end_headers()


class Listener(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, respond, port, tls):
        super().__init__(("127.0.0.1", port), Exchange)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.respond = respond
        self.stopping = threading.Event()
        self._connections = set()
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def stop(self):
        self.stopping.set()
        with suppress(OSError):
            socket.create_connection(self.server_address).close()  # Wakes the thread in `accept`.
        self._thread.join()
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.server_close()

    def process_request(self, request, client_address):
        self._connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request):
        self._connections.discard(request)
        super().close_request(request)

    def _accept(self):
        while not self.stopping.is_set():
            self.handle_request()
