"""TCPROS: length-prefixed messages over TCP, after an exchange of headers."""

import socket
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rosbags.typesys.store import Typestore

MAX_MESSAGE_BYTES = 1 << 20
TIMEOUT = 5.0  # For a connection to be made, or a call to be answered.


@dataclass(frozen=True)
class MessageType:
    """A ROS 1 type, under the name that rosbags gives it: ``pkg/msg/Type``."""

    store: Typestore
    name: str

    def __call__(self, **fields: Any) -> Any:
        """Make a message."""
        return self.store.types[self.name](**fields)

    @property
    def header(self) -> dict[str, str]:
        """The type as a connection header gives it."""
        definition, md5sum = self.store.generate_msgdef(self.name)
        return {"type": self.name.replace("/msg/", "/"), "md5sum": md5sum, "message_definition": definition}

    def encode(self, message: Any) -> bytes:
        """The message on the wire, without its length."""
        return bytes(self.store.serialize_ros1(message, self.name))

    def decode(self, data: bytes) -> Any:
        """The inverse of `encode`."""
        return self.store.deserialize_ros1(data, self.name)


def framed(data: bytes) -> bytes:
    """``data`` after its length."""
    return struct.pack("<I", len(data)) + data


def _read_exactly(link: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (chunk := link.recv(size - len(data))):
            raise ConnectionError("the peer closed the connection")
        data += chunk
    return data


def read_frame(link: socket.socket) -> bytes:
    """Block for the next message."""
    (size,) = struct.unpack("<I", _read_exactly(link, 4))
    if size > MAX_MESSAGE_BYTES:
        raise ConnectionError(f"the peer announced {size} bytes, over the limit of {MAX_MESSAGE_BYTES}")
    return _read_exactly(link, size)


def write_header(link: socket.socket, fields: dict[str, str]) -> None:
    """Send a connection header."""
    link.sendall(framed(b"".join(framed(f"{key}={value}".encode()) for key, value in fields.items())))


def read_header(link: socket.socket) -> dict[str, str]:
    """Block for the peer's connection header."""
    data, fields = read_frame(link), {}
    while data:
        end = 4 + int.from_bytes(data[:4], "little")
        key, _, value = data[4:end].decode(errors="replace").partition("=")
        fields[key], data = value, data[end:]
    return fields


def tune(link: socket.socket) -> None:
    """Send at once, and notice within seconds a peer that has vanished."""
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in ((socket.TCP_KEEPIDLE, 1), (socket.TCP_KEEPINTVL, 1), (socket.TCP_USER_TIMEOUT, 3000)):
        link.setsockopt(socket.IPPROTO_TCP, option, value)


def _is_open(link: socket.socket) -> bool:
    try:
        return link.recv(1) != b""
    except BlockingIOError:
        return True
    except OSError:
        return False


class Publisher:
    """One topic's links to its subscribers. Never blocks: a subscriber that falls behind is dropped."""

    def __init__(self, kind: MessageType, latch: bool) -> None:
        self.kind, self._latch = kind, latch
        self._links: dict[socket.socket, str] = {}
        self._last = b""
        self._lock = threading.Lock()

    @property
    def subscribers(self) -> set[str]:
        """The names of the nodes that are connected."""
        with self._lock:
            for link in [link for link in self._links if not _is_open(link)]:
                self._drop(link)
            return set(self._links.values())

    def accept(self, link: socket.socket, request: dict[str, str], caller: str) -> None:
        """Answer a subscriber's header, and take over its link."""
        header = self.kind.header
        if request.get("md5sum") not in ("*", header["md5sum"]):
            raise ConnectionError(f"this topic carries {header['type']} with sum {header['md5sum']}")
        write_header(link, {**header, "callerid": caller, "latching": str(int(self._latch))})
        link.setblocking(False)
        with self._lock:
            self._links[link] = request.get("callerid", "")
            self._send(link, self._last)

    def publish(self, message: Any) -> None:
        """Send to every subscriber."""
        data = framed(self.kind.encode(message))
        with self._lock:
            self._last = data if self._latch else b""
            for link in list(self._links):
                self._send(link, data)

    def close(self) -> None:
        """End every link, after what was sent."""
        with self._lock:
            while self._links:
                self._links.popitem()[0].close()

    def _send(self, link: socket.socket, data: bytes) -> None:
        with suppress(OSError):
            if link.send(data) == len(data):
                return
        self._drop(link)

    def _drop(self, link: socket.socket) -> None:
        # A reset discards what is still queued, so old commands cannot arrive later.
        link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        link.close()
        del self._links[link]
