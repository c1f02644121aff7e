"""Notices when the arm's states stop coming or skip time, which the supervisor itself cannot, and names the cause."""

from c2f.control.bridge import WATCHDOG
from c2f.nodes import names
from c2f.nodes.base import BEAT, GraphNode
from c2f.nodes.pulses import Pulses


class ArmWatch:
    """Runs on the steady clock, so it also catches a silent simulator."""

    def __init__(self, node: GraphNode, pulses: Pulses) -> None:
        self._node, self._pulses = node, pulses
        self.feeders = {"lockstep": (names.SIMULATOR, names.BRIDGE), "real": (names.BRIDGE,), "bag": ()}[node.timing]
        self._silence, self._stamp = float("inf"), 0.0
        self._suspect = ""

    @property
    def fault(self) -> str:
        """What is wrong, once the states have stopped."""
        # On hardware a living bridge has long stopped the arm by then.
        if self._silence <= (BEAT if self._node.timing == "real" else self._node.patience):
            return ""
        silent = max(self.feeders, key=self._pulses.silence, default="")
        cause = f"the {silent} node has died or hangs" if silent else "the bag has ended"
        return f"{names.ARM_STATE} has fallen silent: {cause}."

    def on_beat(self) -> None:
        """Call on each beat."""
        drawing = self._pulses.busy(names.SIMULATOR) and self._pulses.ready(names.BRIDGE)
        if not (self._node.waiting or drawing):
            self._silence += BEAT
        self._suspect = next((name for name in self.feeders if self._pulses.silence(name) > 2 * BEAT), self._suspect)

    def on_state(self, stamp: float) -> str:
        """Call with each state. Says why time was skipped, if it was."""
        gap, suspect = stamp - self._stamp, self._suspect
        self._silence, self._stamp, self._suspect = 0.0, stamp, ""
        if 0 <= gap <= WATCHDOG:
            return ""
        culprit = names.SUPERVISOR if self._node.just_stalled else suspect
        cause = f"the {culprit} node stalled or was started again" if culprit else "the clock jumped, or a node stalled"
        return f"The arm went unattended for {gap:.2f} s: {cause}. Send the goal again."
