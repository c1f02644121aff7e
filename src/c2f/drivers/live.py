"""A real arm and camera in this process, in real time, for the commands that run without the graph."""

import threading
import time
from collections import deque
from typing import Protocol

from c2f.control.bridge import Bridge
from c2f.control.signals import TICK, ArmState, Command, Driver
from c2f.errors import C2FError
from c2f.geometry.kinematics import Arm
from c2f.geometry.pose import Array
from c2f.perception.frame import ArrayFrame, Frame
from c2f.settings import Settings


class Camera(Protocol):
    """What `RealSense` offers."""

    def take_frame(self, timeout: float) -> ArrayFrame | None:
        """A frame not given before, stamped by `time.time`."""


class LiveRig:
    """A `Rig` on the steady clock. The camera is read in a thread, so it never holds up a command.

    When ``guided``, a person may move the arm, and it is only watched.
    """

    def __init__(self, driver: Driver, arm: Arm, settings: Settings, camera: Camera, guided: bool = False) -> None:
        self._driver, self._arm, self._camera = driver, arm, camera
        self._bridge = None if guided else Bridge(driver, arm, settings)
        self._newest: deque[Frame | C2FError] = deque(maxlen=1)
        self._due = 0.0
        self._closed = threading.Event()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def tick(self, twist: Array) -> tuple[ArmState, Frame | None]:
        """See `Rig`."""
        time.sleep(max(0.0, self._due - time.monotonic()))
        now = time.monotonic()
        self._due = max(self._due, now - TICK / 2) + TICK
        if self._bridge:
            self._bridge.command(Command(now, twist), now)
            state = self._bridge.tick(now)
        else:
            arm, seen = self._arm, self._driver.read()
            hand, speed = arm.base_from_hand(seen.joints), arm.jacobian(seen.joints) @ seen.velocities
            state = ArmState(now, seen.joints, hand, speed, seen.force, seen.holding, fault=seen.fault)
        frame = self._newest.pop() if self._newest else None
        if isinstance(frame, C2FError):
            raise frame
        return state, frame

    def close(self) -> None:
        """Stop reading the camera."""
        self._closed.set()
        self._reader.join()

    def _read(self) -> None:
        try:
            while not self._closed.is_set():
                if frame := self._camera.take_frame(0.1):
                    self._newest.append(
                        ArrayFrame(frame.stamp - time.time() + time.monotonic(), frame.camera, frame.rgb)
                    )
        except C2FError as error:
            self._newest.append(error)
