"""Reads a rosbag2 recording of the graph, MCAP or sqlite3, with no ROS."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader

from c2f.errors import C2FError
from c2f.nodes import bags, names
from c2f.nodes.frames import Pairing, Shot

MAX_MESSAGES = 400_000  # Other than images: about twenty minutes of insertions.
NEEDED = (names.STATUS, names.ARM_STATE, names.ARM_COMMAND, names.report_of("locate"), *Pairing.topics[:2])


def nanoseconds(stamp: Any) -> int:
    """A stamp as an exact key."""
    return stamp.sec * 10**9 + stamp.nanosec


class Recording:
    """``messages`` holds all but the images, by topic. ``remap`` gives c2f's name for a topic of the bag."""

    def __init__(self, path: Path, remap: Mapping[str, str]) -> None:
        self.path, self._remap = path, remap
        if not path.exists():
            raise C2FError(f"There is no bag {path}.")
        if path.is_dir() and not (path / "metadata.yaml").exists():
            raise C2FError(f"{path} has no metadata.yaml: it is no bag, or was cut off. Try 'ros2 bag reindex'.")
        with self._reader() as reader:
            self._check(reader)
        self.messages: dict[str, list[Any]] = defaultdict(list)
        for topic, msg in self._read(set(bags.TOPICS) - {*Pairing.topics, "/tf_static"}):
            self.messages[topic].append(msg)
        pairing = Pairing()
        self._shots = filter(None, (pairing.add(topic, msg) for topic, msg in self._read(set(Pairing.topics))))
        self._recent: deque[Shot] = deque(maxlen=8)

    def shot(self, stamp: Any) -> Shot | None:
        """The exposure with this stamp, if the bag holds it. Ask in order of time: images are read as needed."""
        key = nanoseconds(stamp)
        while not self._recent or nanoseconds(self._recent[-1].color.header.stamp) < key:
            if (shot := next(self._shots, None)) is None:
                break
            self._recent.append(shot)
        return next((shot for shot in self._recent if nanoseconds(shot.color.header.stamp) == key), None)

    @contextmanager
    def _reader(self) -> Iterator[AnyReader]:
        try:
            with AnyReader([self.path]) as reader:
                yield reader
        except C2FError:
            raise
        except Exception as error:  # Each storage and codec has error types of its own.
            raise C2FError(f"{self.path} is cut off or damaged: {error}") from None

    def _name(self, connection: Any) -> str:
        return self._remap.get(connection.topic, connection.topic)

    def _check(self, reader: AnyReader) -> None:
        present = [c for c in reader.connections if c.msgcount]
        if missing := [topic for topic in NEEDED if topic not in map(self._name, present)]:
            raise C2FError(
                f"{self.path} has no message on {', '.join(missing)}. It has {', '.join(c.topic for c in present)}. "
                "If a topic has another name there, add --remap THERE:=HERE."
            )
        for c in present:
            if c.msgtype != bags.TOPICS.get(self._name(c), c.msgtype):
                raise C2FError(f"{c.topic} in {self.path} is a {c.msgtype}, not a {bags.TOPICS[self._name(c)]}.")
        count = sum(c.msgcount for c in present if self._name(c) in bags.TOPICS.keys() - set(Pairing.topics))
        if count > MAX_MESSAGES:
            raise C2FError(f"{self.path} holds {count} messages, and the limit is {MAX_MESSAGES}. Cut it shorter.")

    def _read(self, topics: set[str]) -> Iterator[tuple[str, Any]]:
        with self._reader() as reader:
            for connection, _, data in reader.messages([c for c in reader.connections if self._name(c) in topics]):
                yield self._name(connection), reader.deserialize(data, connection.msgtype)
