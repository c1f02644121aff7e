"""The arm bridge for a real Sawyer."""

from pathlib import Path

from c2f.drivers.hardware import load_hardware
from c2f.drivers.sawyer.driver import Sawyer
from c2f.errors import C2FError
from c2f.nodes.base import run
from c2f.nodes.bridge_node import BridgeNode


class SawyerBridgeNode(BridgeNode):
    """Its parameter ``hardware`` is the cell's file."""

    def __init__(self) -> None:
        super().__init__()
        path = Path(self.option("hardware", ""))
        cell = load_hardware(path)
        if cell.sawyer is None:
            raise C2FError(f"{path} names no 'sawyer'.")
        self.settings = cell.settings()
        self._sawyer = Sawyer(cell.sawyer.master, cell.sawyer.address, cell.speed)
        try:
            self._sawyer.start()
        except C2FError:
            self._sawyer.close()
            raise
        self.get_logger().info(f"The Sawyer is enabled. Its clock is {self._sawyer.clock_offset():+.1f} s off ours.")
        self.attach(self._sawyer, self._sawyer.arm)

    def close(self) -> None:
        """Stop the arm, and leave its master."""
        self._sawyer.close()


if __name__ == "__main__":
    run(SawyerBridgeNode)
