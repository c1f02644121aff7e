"""The time by which a node's watchdogs run, and its relation to the stamps in messages."""

import time

from builtin_interfaces.msg import Time

from c2f.nodes import decode, encode

JUMP = 0.005  # A larger change in the system clock's lead is followed at once.


class StampClock:
    """In simulation and on a played bag, the time is that of the newest arm state."""

    def __init__(self) -> None:
        self._now = 0.0

    def now(self) -> float:
        """Seconds."""
        return self._now

    def advance(self, stamp: Time) -> None:
        """Take note of an arm state."""
        self._now = decode.seconds(stamp)

    def seconds(self, stamp: Time) -> float:
        """A message's stamp on this clock."""
        return decode.seconds(stamp)

    def stamp(self, seconds: float) -> Time:
        """A time of this clock, for a message."""
        return encode.stamp(seconds)


class SteadyClock(StampClock):
    """On hardware, watchdogs run on the steady clock, while messages carry system time as ROS expects."""

    def __init__(self) -> None:
        self._lead = 0.0

    def now(self) -> float:
        """See `StampClock`."""
        return time.monotonic()

    def seconds(self, stamp: Time) -> float:
        """See `StampClock`."""
        return decode.seconds(stamp) - self._system_lead()

    def stamp(self, seconds: float) -> Time:
        """See `StampClock`."""
        return encode.stamp(seconds + self._system_lead())

    def _system_lead(self) -> float:
        while True:
            before, system, after = time.monotonic(), time.time(), time.monotonic()
            if after - before < 1e-4:  # Otherwise the thread was held up between the readings.
                break
        if abs(system - after - self._lead) > JUMP:
            self._lead = system - after
        return self._lead
