"""Waiting for other nodes to answer a tick of the simulator, without being stalled by a dead one."""

from collections import Counter
from collections.abc import Callable

from c2f.nodes.base import BEAT, GraphNode
from c2f.nodes.pulses import Pulses

GRACE = 0.005  # On hardware, a tick is held for no longer than this.


class Barrier:
    """Holds a tick until the nodes that owe an answer have given it.

    A node that neither answers nor says that it is busy is given up, and not waited for until it is `heard` again.
    """

    def __init__(self, node: GraphNode, absent: tuple[str, ...] = ()) -> None:
        self.pulses = Pulses(node)
        self._node, self._absent = node, set(absent)
        self._held: tuple[Callable[[], set[str]], Callable[[], None]] | None = None
        self._idle_beats = Counter[str]()
        self._timer = node.every(*((GRACE, self._on_grace) if node.timing == "real" else (BEAT, self._on_beat)))

    def hold(self, owing: Callable[[], set[str]], then: Callable[[], None]) -> None:
        """Call ``then`` once ``owing`` names no node."""
        self.release()
        self._idle_beats.clear()
        self._held, self._node.waiting = (owing, then), True
        self._timer.reset()
        self._check()

    def heard(self, name: str) -> None:
        """This node has answered something."""
        self._absent.discard(name)
        self._check()

    def release(self) -> None:
        """Wait no longer."""
        while self._held:
            self._go_on()

    def _go_on(self) -> None:
        assert self._held
        then, self._held, self._node.waiting = self._held[1], None, False
        then()

    def _check(self) -> None:
        if self._held and not self._held[0]() - self._absent:
            self._go_on()

    def _on_grace(self) -> None:
        self._timer.cancel()
        self.release()

    def _on_beat(self) -> None:
        for name in self._held[0]() - self._absent if self._held else ():
            self._idle_beats[name] = 0 if self.pulses.busy(name) else self._idle_beats[name] + 1
            if self._idle_beats[name] * BEAT > self._node.patience:
                self._node.get_logger().warning(f"The {name} node does not answer; going on without it.")
                self._absent.add(name)
        self._check()
