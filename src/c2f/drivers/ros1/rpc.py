"""Calls to a ROS 1 master or node."""

from http.client import HTTPConnection, HTTPException
from typing import Any
from xml.parsers.expat import ExpatError
from xmlrpc.client import Error, ServerProxy, Transport

from c2f.drivers.ros1.tcpros import TIMEOUT


class RefusedError(ConnectionError):
    """The peer answered, and said no."""


class _Transport(Transport):
    def make_connection(self, host: Any) -> HTTPConnection:
        connection = super().make_connection(host)
        connection.timeout = TIMEOUT
        return connection


def call(uri: str, method: str, *arguments: Any) -> Any:
    """The value of a successful call. Every failure is an OSError."""
    try:
        with ServerProxy(uri, _Transport()) as peer:
            code, text, value = getattr(peer, method)(*arguments)
    except (Error, HTTPException, ExpatError, TypeError, ValueError) as error:
        raise ConnectionError(f"it does not speak ROS 1 ({error})") from None
    if code != 1:
        raise RefusedError(text)
    return value
