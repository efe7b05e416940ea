"""One POST to an allowed address. `http.client` follows no redirect and uses no proxy."""

import contextlib
import socket
import ssl
import threading
from collections.abc import Mapping
from http.client import HTTPConnection

from webapp.webhooks.addresses import DEFAULT_PORTS, allowed_addresses, parts_of, port_of

SECONDS_TO_ANSWER = 15.0
ADDRESSES_TRIED = 3


def post(url: str, headers: Mapping[str, str], body: bytes) -> int:
    """Give the answer's status. Its body is never read, so that nothing of it can reach the log."""
    parts = parts_of(url)
    host, port = str(parts.hostname), port_of(parts)
    with (
        _connected(allowed_addresses(parts)[:ADDRESSES_TRIED], port) as plain,
        plain.dup() as handle,
        contextlib.closing(HTTPConnection(host, port)) as connection,
    ):
        # A socket's own timeout starts again with every byte.
        deadline = threading.Timer(SECONDS_TO_ANSWER, _cut, [handle])
        deadline.start()
        try:
            connection.default_port, connection.sock = DEFAULT_PORTS[parts.scheme], plain
            if parts.scheme == "https":
                connection.sock = ssl.create_default_context().wrap_socket(plain, server_hostname=host)
            target = f"{parts.path or '/'}?{parts.query}".removesuffix("?")
            connection.request("POST", target, body, headers)
            with connection.getresponse() as response:
                return response.status
        finally:
            deadline.cancel()


def _connected(addresses: list[str], port: int) -> socket.socket:
    for address in addresses[:-1]:
        with contextlib.suppress(OSError):
            return socket.create_connection((address, port), SECONDS_TO_ANSWER)
    return socket.create_connection((addresses[-1], port), SECONDS_TO_ANSWER)


def _cut(handle: socket.socket) -> None:
    with contextlib.suppress(OSError):
        handle.shutdown(socket.SHUT_RDWR)
