"""An action server whose goals end from any callback of a single-threaded node."""

from collections.abc import Callable
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future

RESULT_KEPT = 30  # Seconds.


class Served:
    """One accepted goal."""

    def __init__(self, node: Node, handle: ServerGoalHandle) -> None:
        self._node, self.handle, self.request = node, handle, handle.request
        self._result = Future()
        handle.execute(self._wait)

    def end(self, result: Any, succeeded: bool) -> None:
        """Send the result."""
        if succeeded:
            self.handle.succeed()
        elif self.handle.is_cancel_requested:
            self.handle.canceled()
        else:
            self.handle.abort()
        self._result.set_result(result)
        assert self._node.executor
        self._node.executor.wake()

    async def _wait(self, _: ServerGoalHandle) -> Any:
        return await self._result


def serve(node: Node, action: Any, name: str, on_goal: Callable[[Served], None]) -> None:
    """Accept every goal and every cancel, since a rejection can carry no message."""
    ActionServer(
        node,
        action,
        name,
        execute_callback=lambda _: None,  # Each goal brings its own.
        handle_accepted_callback=lambda handle: on_goal(Served(node, handle)),
        cancel_callback=lambda _: CancelResponse.ACCEPT,
        result_timeout=RESULT_KEPT,
    )
