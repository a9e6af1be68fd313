"""Loopback ports for the local stack."""

import socket

from vaxlabel_shared.errors import VaxlabelError

LOOPBACK = "127.0.0.1"


def free_port(wanted: int = 0, option: str = "") -> int:
    """`wanted` if nothing listens there, or any free port for 0."""
    try:
        with socket.create_server((LOOPBACK, wanted)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise VaxlabelError(
            f"cannot listen on port {wanted}: {error.strerror}. Choose another with {option}."
        ) from None
