"""Runs a node list as separate processes, with no need of ``ros2 launch``."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Self

from c2f.errors import C2FError
from c2f.nodes.graph import BAD_SETUP, RESPAWN_DELAY, NodeSpec

GRACE = 10.0  # Seconds that a node has to stop by itself.


def require_ros() -> None:
    """Raise unless ROS 2 and c2f's messages can be imported."""
    try:
        import c2f_msgs.action  # noqa: F401
        import rclpy  # noqa: F401
    except ImportError as error:
        raise C2FError(
            f"This command needs ROS 2 and c2f's messages ({error}). Run 'make setup' or 'colcon build', "
            "then 'source install/setup.bash'. 'c2f run' needs no ROS."
        ) from None


def command_line(spec: NodeSpec) -> list[str]:
    """The command that starts one node."""
    if spec.package == "c2f":
        program = [sys.executable, "-m", f"c2f.nodes.{spec.executable}"]
    else:
        prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
        places = (Path(prefix, "lib", spec.package, spec.executable) for prefix in prefixes if prefix)
        program = [str(path) for path in places if path.is_file()][:1]
        if not program:
            raise C2FError(f"The ROS 2 package '{spec.package}' is not installed, or its setup file is not sourced.")
    rules = [("__node", spec.name), ("__ns", spec.namespace and "/" + spec.namespace.strip("/")), *spec.remappings]
    flags = [("-r", f"{old}:={new}") for old, new in rules if new]
    flags += [("-p", f"{key}:={json.dumps(value, ensure_ascii=False)}") for key, value in spec.parameters.items()]
    return [*program, *spec.arguments, "--ros-args", *(word for flag in flags for word in flag)]


class Processes:
    """Starts the nodes, starts again those that die, and leaves none behind however this process ends."""

    def __init__(self, nodes: list[NodeSpec], environment: Mapping[str, str], log: IO | None = None) -> None:
        self._nodes = {spec.name or spec.executable: spec for spec in nodes}
        self._commands = {name: command_line(spec) for name, spec in self._nodes.items()}
        self._environment, self._log = {**os.environ, **environment}, log
        self.running: dict[str, subprocess.Popen] = {}
        self._failure = ""
        self._stop = threading.Event()
        self._keeper = threading.Thread(target=self._keep)

    def __enter__(self) -> Self:
        self._keeper.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._keeper.join()

    def check(self) -> None:
        """Raise if a node could not start."""
        if self._failure:
            raise C2FError(self._failure)

    def _start(self, name: str) -> None:
        # In a session of its own, a node misses the terminal's Ctrl-C; setpriv has the kernel end it with its parent.
        command = ["setpriv", "--pdeathsig", "TERM", *self._commands[name]]
        self.running[name] = subprocess.Popen(
            command,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )

    def _keep(self) -> None:
        try:
            for name in self._nodes:
                self._start(name)
            while not self._stop.wait(RESPAWN_DELAY):
                for name, process in list(self.running.items()):
                    if process.poll() == BAD_SETUP:
                        self._failure = f"The {name} node could not start; its message is above."
                    elif process.returncode is not None and self._nodes[name].respawn:
                        print(
                            f"The {name} node ended with status {process.returncode}; starting it again.",
                            file=sys.stderr,
                        )
                        self._start(name)
        except OSError as error:
            self._failure = f"Cannot start a node: {error}."
        finally:
            self._end_all()

    def _end_all(self) -> None:
        for process in self.running.values():
            process.send_signal(signal.SIGTERM)
        deadline = time.monotonic() + GRACE
        for process in self.running.values():
            try:
                process.wait(max(0.0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
