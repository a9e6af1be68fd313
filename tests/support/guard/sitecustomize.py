"""Loaded by every Python process that a test starts: refuses and records any contact beyond loopback."""

import os
import socket
import sys

_LOCAL_NAMES = {"", "localhost", "::", "::1", "0.0.0.0", socket.gethostname()}


def _guard(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0] or ""
    else:
        return
    if host not in _LOCAL_NAMES and not str(host).startswith("127."):
        with open(os.environ["OUTSIDE_CONTACTS_FILE"], "a") as record:  # noqa: PTH123
            print(event, host, sys.orig_argv[:4], file=record)
        raise OSError(f"a test tried to reach {host}")


sys.addaudithook(_guard)
