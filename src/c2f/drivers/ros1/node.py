"""A ROS 1 node: its entry at the master, and the two ports on which peers call back."""

import os
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from socketserver import ThreadingMixIn
from typing import Any
from urllib.parse import urlsplit
from xmlrpc.server import SimpleXMLRPCServer

from c2f.drivers.ros1 import tcpros
from c2f.drivers.ros1.rpc import RefusedError, call
from c2f.drivers.ros1.subscriber import Subscriber
from c2f.drivers.ros1.tcpros import MessageType, Publisher

CHECK_PERIOD = 0.5  # Between checks that the master still knows this node.


class _RpcServer(ThreadingMixIn, SimpleXMLRPCServer):
    daemon_threads = True
    request_queue_size = 64


def _interface_towards(uri: str) -> str:
    """This machine's address on the route to ``uri``. Sends nothing."""
    parts = urlsplit(uri)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect((parts.hostname, parts.port))
        return probe.getsockname()[0]


class Node:
    """Listens only on the interface that leads to the master. Network failures are raised as OSError."""

    def __init__(self, name: str, master: str, address: str | None = None) -> None:
        self.name, self.master = name, master
        self.evicted = ""  # Why the master shut this node down.
        self.interface = _interface_towards(master)
        self.address = address or self.interface
        call(master, "getPid", name)
        self._publishers: dict[str, Publisher] = {}
        self._subscribers: dict[str, Subscriber] = {}
        self._closed = threading.Event()
        self._listener = socket.create_server((self.interface, 0))
        self._server = _RpcServer((self.interface, 0), logRequests=False)
        self._server.register_function(lambda caller: [1, "", os.getpid()], "getPid")
        self._server.register_function(self._request_topic, "requestTopic")
        self._server.register_function(self._publisher_update, "publisherUpdate")
        self._server.register_function(self._shutdown, "shutdown")
        self.uri = f"http://{self.address}:{self._server.server_address[1]}/"
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()
        threading.Thread(target=self._listen, daemon=True).start()
        self._keeper = threading.Thread(target=self._stay_registered, daemon=True)

    def advertise(self, topic: str, kind: MessageType, latch: bool = False) -> Publisher:
        """Add a topic to send. Call it before `start`."""
        return self._publishers.setdefault(topic, Publisher(kind, latch))

    def subscribe(self, topic: str, kinds: Sequence[MessageType], callback: Callable[[Any], None]) -> Subscriber:
        """Add a topic to read, which may carry any of ``kinds``. Call it before `start`."""
        return self._subscribers.setdefault(topic, Subscriber(self.name, topic, kinds, callback))

    def start(self) -> None:
        """Register with the master, now and whenever it has restarted."""
        self._register()
        self._keeper.start()

    def parameter(self, key: str) -> Any:
        """A value of the parameter server, or None."""
        with suppress(RefusedError):
            return call(self.master, "getParam", self.name, key)

    def close(self) -> None:
        """End every link and leave the master."""
        self._closed.set()
        for publisher in self._publishers.values():
            publisher.close()
        for subscriber in self._subscribers.values():
            subscriber.close()
        with suppress(OSError):
            for role, topics in (("Publisher", self._publishers), ("Subscriber", self._subscribers)):
                for topic in topics:
                    call(self.master, f"unregister{role}", self.name, topic, self.uri)
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self._server.shutdown()
        self._server.server_close()

    def _register(self) -> None:
        for topic, publisher in self._publishers.items():
            call(self.master, "registerPublisher", self.name, topic, publisher.kind.header["type"], self.uri)
        for topic, subscriber in self._subscribers.items():
            subscriber.update(call(self.master, "registerSubscriber", self.name, topic, "*", self.uri))

    def _stay_registered(self) -> None:
        forgotten = False
        while not self._closed.wait(CHECK_PERIOD) and not self.evicted:
            with suppress(OSError):
                try:
                    call(self.master, "lookupNode", self.name, self.name)
                except RefusedError:
                    forgotten = True
                if forgotten and not self._closed.is_set():
                    self._register()
                    forgotten = False

    def _listen(self) -> None:
        while not self._closed.is_set():
            with suppress(OSError):
                threading.Thread(target=self._greet, args=(self._listener.accept()[0],), daemon=True).start()

    def _greet(self, link: socket.socket) -> None:
        try:
            link.settimeout(tcpros.TIMEOUT)
            tcpros.tune(link)
            request = tcpros.read_header(link)
            if request.get("topic") not in self._publishers or self.evicted:
                raise ConnectionError(f"{self.name} does not publish {request.get('topic')}")
            self._publishers[request["topic"]].accept(link, request, self.name)
        except OSError as error:
            with link, suppress(OSError):
                tcpros.write_header(link, {"error": str(error)})

    def _request_topic(self, caller: Any, topic: Any, protocols: Any) -> list[Any]:
        if topic not in self._publishers or not any(protocol[:1] == ["TCPROS"] for protocol in protocols):
            return [0, f"{self.name} does not publish {topic} over those protocols", []]
        return [1, "", ["TCPROS", self.address, self._listener.getsockname()[1]]]

    def _publisher_update(self, caller: Any, topic: Any, publishers: Any) -> list[Any]:
        if topic in self._subscribers and not self._closed.is_set():
            self._subscribers[topic].update(publishers)
        return [1, "", 0]

    def _shutdown(self, caller: Any, reason: Any = "") -> list[Any]:
        self.evicted = reason or f"asked by {caller}"
        for publisher in self._publishers.values():
            publisher.close()
        return [1, "", 0]
