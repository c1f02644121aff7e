"""The recorder node: everything into one bag if asked, and the end of each failed insertion into its own."""

import shutil
import time
from collections import deque
from datetime import UTC, datetime
from functools import partial
from importlib import import_module
from pathlib import Path

from ament_index_python import get_package_share_path
from c2f_msgs.msg import ArmState, Status
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from c2f.control.stage import Outcome, Phase
from c2f.errors import C2FError
from c2f.nodes import bags, names
from c2f.nodes.base import GraphNode, run

IMAGE_BYTES = 192 * 2**20  # Three seconds of 848x480 colour and depth at 30 Hz.
OTHER_MESSAGES = 30_000  # A minute and a half.
NOT_FAILURES = (Outcome.SEATED, Outcome.DONE, Outcome.CANCELLED, Outcome.BAD_GOAL, Outcome.NO_PART)
BLIND_PHASES = (Phase.RELEASE, Phase.WITHDRAW, Phase.HOME, Phase.RETREAT)  # Their images explain no failure.

Entry = tuple[int, str, bytes]


class RecorderNode(GraphNode):
    """Takes no part in control: whatever happens to it or to the disk, the arm goes on."""

    def __init__(self) -> None:
        super().__init__(names.RECORDER)
        record, failures = self.option("record", ""), self.option("failures", "")
        self._failures = Path(failures) if failures else None
        self._limit = self.option("failures_mb", 1000) * 10**6
        self._store = bags.typestore((get_package_share_path("c2f_msgs") / "msg").glob("*.msg"))
        self._bag = bags.BagWriter(_unused(Path(record)), self._store) if record else None
        self._status = Status(outcome=Outcome.DONE.value)
        self._time = 0
        self._early: list[tuple[str, bytes]] = []
        self._images: deque[Entry] = deque()
        self._others: deque[Entry] = deque(maxlen=OTHER_MESSAGES)
        self._ending = self.every(0.5, self._save_failure)  # After the last messages of the other topics.
        self._ending.cancel()
        for topic, kind in bags.TOPICS.items():
            package, _, name = kind.split("/")
            qos = QoSProfile(depth=30 if topic in bags.IMAGES else 1000)
            if topic in bags.LATCHED_TOPICS:
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
            elif topic.startswith("/camera") and not self.lockstep:
                qos.reliability = ReliabilityPolicy.BEST_EFFORT
            message = getattr(import_module(f"{package}.msg"), name)
            self.create_subscription(message, topic, partial(self._on_message, topic), qos, raw=True)
        self.ready = False

    def _on_message(self, topic: str, data: bytes) -> None:
        if topic == names.ARM_STATE:
            self.clock.advance(deserialize_message(data, ArmState).header.stamp)
            self.ready = True
        elif topic == names.STATUS:
            self._on_status(deserialize_message(data, Status))
        if not self.ready:  # In simulation there is no time yet.
            self._early += [(topic, data)] * (topic == "/tf_static")
            return
        self._time = max(self._time + 1, time.time_ns() if self.timing == "real" else round(self.clock.now() * 1e9))
        for entry in (*self._early, (topic, data)):
            self._record(*entry)
        self._early.clear()
        if self._failures and (not self._status.outcome or not self._ending.is_canceled()):
            if topic not in bags.IMAGES:
                self._others.append((self._time, topic, data))
            elif self._status.phase not in BLIND_PHASES and not self._status.outcome:
                self._images.append((self._time, topic, data))
                while sum(len(entry[2]) for entry in self._images) > IMAGE_BYTES:
                    self._images.popleft()

    def _record(self, topic: str, data: bytes) -> None:
        if self._bag:
            try:
                self._bag.write(topic, self._time, data)
            except C2FError as error:
                self.get_logger().error(str(error))
                self._close_bag()

    def _on_status(self, status: Status) -> None:
        if not self._ending.is_canceled():
            self._save_failure()
        self._status = status
        if status.outcome and status.kind == "insert" and status.outcome not in NOT_FAILURES and self._others:
            self._ending.reset()
        elif status.outcome:
            self._forget()

    def _forget(self) -> None:
        self._images.clear()
        self._others.clear()

    def _save_failure(self) -> None:
        self._ending.cancel()
        assert self._failures
        entries, name = sorted([*self._others, *self._images]), f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"[:-3]
        self._forget()
        path = self._failures / f"{bags.FAILURE_PREFIX}{name}-{self._status.outcome}"
        try:
            bags.make_room(self._failures, self._limit - sum(len(data) for _, _, data in entries))
            bag = bags.BagWriter(path, self._store)
            for nanoseconds, topic, data in entries:
                bag.write(topic, nanoseconds, data)
            bag.close()
        except (C2FError, OSError) as error:
            shutil.rmtree(path, ignore_errors=True)
            self.get_logger().error(f"The failed insertion was not saved. {error}")
        else:
            self.get_logger().info(f"Saved the failed insertion as {path}")

    def _close_bag(self) -> None:
        bag, self._bag = self._bag, None
        try:
            if bag:
                bag.close()
        except C2FError as error:
            self.get_logger().error(str(error))

    def close(self) -> None:
        """Finish the bags."""
        if not self._ending.is_canceled():
            self._save_failure()
        self._close_bag()


def _unused(path: Path) -> Path:
    """A recorder that was started again goes on in a new bag beside the first."""
    return path.with_name(f"{path.name}-{datetime.now(UTC):%H%M%S}") if path.exists() else path


if __name__ == "__main__":
    run(RecorderNode)
