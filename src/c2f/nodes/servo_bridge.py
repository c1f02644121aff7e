"""The arm bridge for an arm behind MoveIt Servo."""

from pathlib import Path

from c2f.drivers.hardware import load_hardware
from c2f.errors import C2FError
from c2f.nodes.base import run
from c2f.nodes.bridge_node import BridgeNode
from c2f.nodes.servo_link import ServoLink


class ServoBridgeNode(BridgeNode):
    """Its parameter ``hardware`` is the cell's file."""

    def __init__(self) -> None:
        super().__init__()
        path = Path(self.option("hardware", ""))
        cell = load_hardware(path)
        if cell.servo is None:
            raise C2FError(f"{path} names no 'servo'.")
        self.settings = cell.settings()
        self._link = ServoLink(cell)
        self.attach(self._link.driver, self._link.driver.arm, describe=False)

    def close(self) -> None:
        """Stop the arm."""
        self._link.close()


if __name__ == "__main__":
    run(ServoBridgeNode)
