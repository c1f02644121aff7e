"""A blocking client of the c2f graph, for scripts."""

import time
from collections.abc import Callable
from typing import Any, Self

import rclpy
from c2f_msgs.action import Insert, Operate
from rclpy.action import ActionClient
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from c2f.errors import C2FError
from c2f.nodes import names
from c2f.nodes.pulses import Pulses

SILENCE = 180.0  # Seconds without a sign of the supervisor, after which a call gives up. It may still be loading.


class Sent:
    """A goal that the supervisor has accepted."""

    def __init__(self, client: "Client", handle: Any) -> None:
        self._client, self._handle, self._result = client, handle, handle.get_result_async()
        self._supervisor = client.pulses.process(names.SUPERVISOR)

    @property
    def done(self) -> bool:
        """Whether its result has come."""
        return self._result.done()

    def cancel(self) -> None:
        """Ask for a stop. The goal then ends as ``CANCELLED``."""
        self._handle.cancel_goal_async()

    def result(self) -> Any:
        """Block until the goal has ended. Raises if the supervisor dies first."""
        self._client.spin_until(lambda: self.done or self._client.pulses.process(names.SUPERVISOR) != self._supervisor)
        if not self.done:
            raise C2FError("The supervisor node died during the goal, and the arm has stopped. Send the goal again.")
        return self._result.result().result


class Client:
    """A node with its own ROS context, so it can sit in any program. ``check`` may raise to end a wait."""

    def __init__(self, domain: int | None = None, check: Callable[[], None] = lambda: None) -> None:
        self._context, self._check = Context(), check
        rclpy.init(args=[], context=self._context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO)
        self.node = Node("c2f_client", context=self._context, start_parameter_services=False)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self.pulses = Pulses(self.node)
        self._actions: dict[str, ActionClient] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for action in self._actions.values():
            action.destroy()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

    def send(self, kind: str = "insert", on_feedback: Callable[[Any], None] = lambda _: None, **fields: Any) -> Sent:
        """Send a goal to insert, grip, release or home, and block until it is accepted."""
        action = Insert if kind == "insert" else Operate
        if kind not in self._actions:
            self._actions[kind] = ActionClient(self.node, action, f"/c2f/{kind}")
        self.spin_until(lambda: self._actions[kind].server_is_ready() and self.pulses.ready(names.SUPERVISOR))
        if "speed" in fields:
            fields["speed"] = float(fields["speed"])
        sent = self._actions[kind].send_goal_async(action.Goal(**fields), lambda msg: on_feedback(msg.feedback))
        self.spin_until(sent.done)
        return Sent(self, sent.result())

    def spin_until(self, done: Callable[[], Any]) -> None:
        """Run callbacks until ``done`` says so."""
        began = time.monotonic()
        while not done():
            self._check()
            if min(time.monotonic() - began, self.pulses.silence(names.SUPERVISOR)) > SILENCE:
                raise C2FError("The supervisor node does not answer. Is 'c2f bringup' running, in this ROS_DOMAIN_ID?")
            self._executor.spin_once(timeout_sec=0.1)
