"""A link to a server that can be slow, keep answers back, or be cut."""

import socket
import threading
import time
from contextlib import suppress


class Link:
    def __init__(self, server):
        self._port, self._open = server.port, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.bytes_a_second, self.is_cut, self.sent = None, False, bytearray()
        self.answering = threading.Event()
        self.answering.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.is_cut = True
        while self._open:
            with suppress(OSError):
                self._open.pop().shutdown(socket.SHUT_RDWR)

    def close(self):
        self.answering.set()
        self.cut()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                if self.is_cut:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self._port))
                self._open += [near, far]
                for ends in ((near, far, self._going), (far, near, self._coming)):
                    threading.Thread(target=_carry, args=ends, daemon=True).start()

    def _going(self, piece):
        self.sent += piece[:200]
        time.sleep(len(piece) / (self.bytes_a_second or float("inf")))

    def _coming(self, _piece):
        self.answering.wait()


def _carry(source, sink, delay):
    with suppress(OSError):
        while piece := source.recv(2**16):
            delay(piece)
            sink.sendall(piece)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
    source.close()
