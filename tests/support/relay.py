"""A cable between two loopback ports, which a test can cut."""

import contextlib
import select
import socket
import socketserver
import threading


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, to_port, port=0):
        super().__init__(("127.0.0.1", port), _Carry)
        self.port = self.server_address[1]
        self.to_port = to_port
        self.sent = 0  # bytes towards the server, over all connections
        self.connections = 0
        self.cut_after = None  # each connection ends once it has sent this many bytes,
        self.cuts_left = 0  # until this many have
        self.plugged = True  # while it is not, new connections are accepted and ignored
        self.open = []
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def cut(self):
        """End the connections, so that both sides know."""
        for connection in list(self.open):
            connection.state = "cut"

    def mute(self):
        """Carry nothing more on them, and tell neither side."""
        for connection in list(self.open):
            connection.state = "mute"


class _Carry(socketserver.BaseRequestHandler):
    def handle(self):
        relay = self.server
        relay.connections += 1
        self.state = "up" if relay.plugged else "mute"
        self.sent = 0
        relay.open.append(self)
        with socket.create_connection(("127.0.0.1", relay.to_port)) as far, contextlib.suppress(OSError):
            while self.state != "cut" and not relay.closing.is_set():
                ends = [self.request, far] if self.state == "up" else []
                for end in select.select(ends, [], [], 0.02)[0]:
                    self._pass_on(end, far)
        relay.open.remove(self)

    def _pass_on(self, end, far):
        relay = self.server
        data = end.recv(65536)
        if end is self.request:
            self.sent += len(data)
            relay.sent += len(data)
        if not data:
            self.state = "cut"
        elif relay.cuts_left and self.sent > relay.cut_after:
            relay.cuts_left -= 1
            self.state = "cut"
        else:
            (self.request if end is far else far).sendall(data)
