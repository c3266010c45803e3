"""Python objects over a socket between our own processes. Arrays are not copied on the way."""

import pickle
import socket
import struct
from typing import Any

import numpy as np

_COUNT = struct.Struct("q")


def send(connection: socket.socket, message: Any) -> None:
    buffers: list[pickle.PickleBuffer] = []
    body = pickle.dumps(message, protocol=5, buffer_callback=buffers.append)
    head = pickle.dumps((body, [buffer.raw().nbytes for buffer in buffers]))
    connection.sendall(_COUNT.pack(len(head)) + head)
    for buffer in buffers:
        connection.sendall(buffer.raw())


def receive(connection: socket.socket) -> Any:
    """Raises `EOFError` if the other end has gone, and `BlockingIOError` if it is silent."""
    (size,) = _COUNT.unpack(_read(connection, _COUNT.size))
    body, sizes = pickle.loads(_read(connection, size))
    return pickle.loads(body, buffers=[_read(connection, size) for size in sizes])


def set_patience(connection: socket.socket, seconds: float) -> None:
    """Sets how long `receive` waits for a byte.

    `settimeout` would split a clip into dozens of reads, each of which waits for the GIL.
    """
    interval = struct.pack("ll", int(seconds), int(seconds % 1 * 1e6))
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, interval)


def _read(connection: socket.socket, size: int) -> memoryview:
    whole = rest = np.empty(size, np.uint8).data
    while len(rest):
        if not (count := connection.recv_into(rest, 0, socket.MSG_WAITALL)):
            raise EOFError
        rest = rest[count:]
    return whole
