"""One topic's links to its publishers."""

import socket
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from rosbags.serde import SerdeError

from c2f.drivers.ros1 import tcpros
from c2f.drivers.ros1.rpc import call
from c2f.drivers.ros1.tcpros import MessageType

RETRY = 0.2


class Subscriber:
    """Reads every publisher in a thread of its own, and connects again when a link breaks."""

    def __init__(self, caller: str, topic: str, kinds: Sequence[MessageType], callback: Callable[[Any], None]) -> None:
        self.kinds = kinds
        self.error = ""  # Why the last link broke, or could not be made.
        self._caller, self._topic, self._callback = caller, topic, callback
        self._wanted: set[str] = set()
        self._links: dict[str, socket.socket | None] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def update(self, publishers: Iterable[str]) -> None:
        """Connect to these nodes. A link that works is kept even if unlisted, as a restarted master forgets it."""
        with self._lock:
            self._wanted = set(publishers)
            for uri in self._wanted - self._links.keys():
                self._links[uri] = None
                threading.Thread(target=self._follow, args=(uri,), daemon=True).start()

    def close(self) -> None:
        """End every link."""
        self._closed.set()
        with self._lock:
            for link in filter(None, self._links.values()):
                with suppress(OSError):
                    link.shutdown(socket.SHUT_RDWR)

    def _follow(self, uri: str) -> None:
        while True:
            try:
                self._read(uri)
            except (OSError, SerdeError, ValueError) as error:
                self.error = f"{uri}: {error}"
            closed = self._closed.wait(RETRY)
            with self._lock:
                if closed or uri not in self._wanted:
                    del self._links[uri]
                    return

    def _read(self, uri: str) -> None:
        _, host, port = call(uri, "requestTopic", self._caller, self._topic, [["TCPROS"]])
        with socket.create_connection((host, port), tcpros.TIMEOUT) as link:
            with self._lock:
                self._links[uri] = link
            tcpros.tune(link)
            request = {"callerid": self._caller, "topic": self._topic, "type": "*", "md5sum": "*", "tcp_nodelay": "1"}
            tcpros.write_header(link, request)
            reply = tcpros.read_header(link)
            kind = next((kind for kind in self.kinds if kind.header["md5sum"] == reply.get("md5sum")), None)
            if kind is None:
                unknown = f"it sends an unknown version of {reply.get('type')} (sum {reply.get('md5sum')})"
                raise ConnectionError(reply.get("error", unknown))
            link.settimeout(None)
            self.error = ""
            while not self._closed.is_set():
                self._callback(kind.decode(tcpros.read_frame(link)))
