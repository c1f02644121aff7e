"""A ROS domain of one's own. Imports no ROS."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from c2f.errors import C2FError

DOMAINS = range(60, 101)  # The ports of higher ones run into Linux's ephemeral range.


@contextmanager
def private_domain() -> Iterator[int]:
    """A domain in which no node of this machine runs, so that a simulated goal cannot reach a real arm."""
    for domain in DOMAINS:
        with socket.socket(socket.AF_UNIX) as claim:
            try:
                claim.bind(f"\0c2f-domain-{domain}")
                for participant in range(32):
                    with socket.socket(type=socket.SOCK_DGRAM) as probe:
                        probe.bind(("127.0.0.1", 7410 + 250 * domain + 2 * participant))  # Its discovery port.
            except OSError:
                continue
            yield domain
            return
    raise C2FError(f"ROS domains {DOMAINS[0]} to {DOMAINS[-1]} are all in use on this machine.")
