"""A real Redis that can be killed, and a relay in front of one that loses replies or goes silent."""

import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from tests.support.processes import eventually
from vaxlabel_cluster.local_redis import server_command
from vaxlabel_cluster.ports import LOOPBACK, free_port
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.streams.connection import connect


class Server:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port(0, "")
        self.url = f"redis://{LOOPBACK}:{self.port}/0"

    def start(self, *settings):
        command = [*server_command(self.folder, self.port), *map(str, settings)]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(self._answers, self._process)

    def _answers(self):
        with suppress(VaxlabelError), connect(self.url):
            return True

    def kill(self):
        self._process.kill()
        self._process.wait()


@contextmanager
def killable_redis(folder, *settings):
    server = Server(folder)
    server.start(*settings)
    try:
        yield server
    finally:
        server.kill()


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, redis_url):
        super().__init__((LOOPBACK, 0), _Link)
        self.redis_port = urlsplit(redis_url).port
        self.url = f"redis://{LOOPBACK}:{self.server_address[1]}/0"
        self.silent = False
        self.swallowed = 0
        self.lose_reply = lambda request, reply: False


class _Link(socketserver.BaseRequestHandler):
    def handle(self):
        self._asked = b""
        with socket.create_connection((LOOPBACK, self.server.redis_port)) as redis, suppress(OSError):
            threading.Thread(target=self._pass_replies, args=[redis], daemon=True).start()
            while request := self.request.recv(1 << 20):
                if self.server.silent:
                    self.server.swallowed += 1
                else:
                    self._asked += request
                    redis.sendall(request)
            redis.shutdown(socket.SHUT_RDWR)

    def _pass_replies(self, redis):
        with suppress(OSError):
            while reply := redis.recv(1 << 20):
                asked, self._asked = self._asked, b""
                if not reply.startswith(b"-") and self.server.lose_reply(asked, reply):
                    break
                self.request.sendall(reply)
            self.request.shutdown(socket.SHUT_RDWR)


@contextmanager
def relay_to(redis_url):
    with Relay(redis_url) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()


def every_other(matches):
    """For `Relay.lose_reply`. Its `count` is how many replies have matched."""

    def lose(request, reply):
        matched = matches(request, reply)
        lose.count += matched
        return matched and lose.count % 2 == 1

    lose.count = 0
    return lose
