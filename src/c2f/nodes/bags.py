"""Writes standard rosbag2 recordings (MCAP), and keeps a folder of them within a limit. Imports no ROS."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from rosbags.interfaces import Connection, Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer, WriterError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from c2f.errors import C2FError
from c2f.nodes import names

IMAGES = (names.COLOR, names.DEPTH)
TOPICS = {
    names.STATUS: "c2f_msgs/msg/Status",
    names.ARM_STATE: "c2f_msgs/msg/ArmState",
    names.ARM_COMMAND: "c2f_msgs/msg/ArmCommand",
    **{names.report_of(stage): "c2f_msgs/msg/StageReport" for stage in names.STAGE_NODES},
    names.info_of(names.COLOR): "sensor_msgs/msg/CameraInfo",
    **dict.fromkeys(IMAGES, "sensor_msgs/msg/Image"),
    "/tf_static": "tf2_msgs/msg/TFMessage",
}
LATCHED_TOPICS = (names.STATUS, "/tf_static", *map(names.report_of, names.STAGE_NODES))
RESERVE = 256 * 2**20  # Bytes of the disk that recording leaves free.
FAILURE_PREFIX = "failure-"


def typestore(definitions: Iterable[Path]) -> Typestore:
    """Jazzy's types, and those of these ``.msg`` files of c2f_msgs."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in definitions:
        store.register(get_types_from_msg(path.read_text(), f"c2f_msgs/msg/{path.stem}"))
    return store


def _qos(latched: bool) -> Qos:
    durability, never = QosDurability.TRANSIENT_LOCAL if latched else QosDurability.VOLATILE, QosTime(0, 0)
    reliable, automatic = QosReliability.RELIABLE, QosLiveliness.AUTOMATIC
    return Qos(QosHistory.KEEP_LAST, 10, reliable, durability, never, never, automatic, never, False)


class BagWriter:
    """A new bag. It stops short of a full disk, so that it can still be closed."""

    def __init__(self, path: Path, store: Typestore, topics: Mapping[str, str] = TOPICS) -> None:
        self.path, self._unchecked = path, RESERVE
        try:
            self._writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
            self._writer.open()
        except (WriterError, OSError) as error:
            raise C2FError(f"Cannot record into {path}: {error}") from None
        self._connections: dict[str, Connection] = {
            topic: self._writer.add_connection(
                topic, kind, typestore=store, offered_qos_profiles=[_qos(topic in LATCHED_TOPICS)]
            )
            for topic, kind in topics.items()
        }

    def write(self, topic: str, nanoseconds: int, data: bytes) -> None:
        """Add one serialised message."""
        try:
            self._unchecked += len(data)
            if self._unchecked > RESERVE // 8:
                self._unchecked = 0
                if shutil.disk_usage(self.path).free < RESERVE:
                    raise C2FError(f"Recording into {self.path} has stopped: the disk is nearly full.")
            self._writer.write(self._connections[topic], nanoseconds, data)
        except OSError as error:
            raise C2FError(f"Recording into {self.path} has stopped: {error.strerror}.") from None

    def close(self) -> None:
        """Write the index and ``metadata.yaml``."""
        try:
            self._writer.close()
        except OSError as error:
            raise C2FError(f"Cannot finish {self.path}: {error.strerror}.") from None


def make_room(folder: Path, limit: int) -> None:
    """Delete the oldest saved failures until the rest take at most ``limit`` bytes."""
    total = 0
    for bag in sorted((path for path in folder.glob(f"{FAILURE_PREFIX}*") if path.is_dir()), reverse=True):
        total += sum(file.stat().st_size for file in bag.iterdir())
        if total > limit:
            shutil.rmtree(bag)
