"""A relay between the service and its Redis, which can go silent, lose replies or delay commits."""

import socket
from contextlib import suppress
from threading import Event, Thread

from vaxlabel_cluster.ports import LOOPBACK

_IN_A_COMMIT = b'"stance_scores"'


class Wire:
    def __init__(self, redis_port: int):
        self.replies_to_lose = self.commits_held = 0
        self._held_text: bytes | None = None
        self._released = Event()
        self._redis_port = redis_port
        self._silent = False
        self._listener = socket.create_server((LOOPBACK, 0))
        self.port = self._listener.getsockname()[1]
        Thread(target=self._accept, daemon=True).start()

    def go_silent(self) -> None:
        """As in a network split: nobody is told. Connections that were used meanwhile stay dead."""
        self._silent = True

    def mend(self) -> None:
        self._silent = False

    def hold_commits_of(self, text: str) -> None:
        self._held_text = text.encode()

    def release_commits(self) -> None:
        """All at once, even those whose sender has given up waiting."""
        self._released.set()

    def _accept(self) -> None:
        while True:
            Thread(target=self._relay, args=(self._listener.accept()[0],), daemon=True).start()

    def _relay(self, client: socket.socket) -> None:
        committing, dead = Event(), Event()

        def forward(source: socket.socket, destination: socket.socket) -> None:
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with suppress(OSError):
                while data := source.recv(1 << 16):
                    if self._silent:
                        dead.set()
                    if dead.is_set():
                        continue
                    if source is client and _IN_A_COMMIT in data:
                        committing.set()
                        if self._held_text and self._held_text in data:
                            self.commits_held += 1
                            self._released.wait()
                    elif source is not client and committing.is_set():
                        committing.clear()
                        if self.replies_to_lose > 0 and not data.startswith(b"-"):
                            self.replies_to_lose -= 1
                            break
                    destination.sendall(data)
            for end in (source, destination):
                with suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)

        with client, suppress(OSError), socket.create_connection((LOOPBACK, self._redis_port)) as redis:
            Thread(target=forward, args=(redis, client), daemon=True).start()
            forward(client, redis)
