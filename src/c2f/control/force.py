"""Contact force from a reading whose bias drifts and whose signs are unknown."""

import numpy as np

from c2f.control.signals import TICK
from c2f.geometry.pose import Array

SMOOTHING = 0.5  # Of a new reading.
TARE_TIME = 0.15
TARE_RATE = 8.0  # N/s: faster than the bias drifts, far slower than contact builds up.


class ForceGauge:
    """Tares itself all the while the hand is known to be free."""

    def __init__(self) -> None:
        self._smooth, self._bias, self._anchor = np.zeros((3, 3))
        self._count = 0
        self.tared = False  # Until then, its zero may hold a load.

    def update(self, force: Array, free: bool, leash: float | None = None) -> None:
        """Take in one tick's reading. A ``leash`` keeps the zero that near to the last one taken with none."""
        if not np.isfinite(force).all():
            return
        self._count += 1
        self._smooth += (force - self._smooth) * max(SMOOTHING, 1 / self._count)
        if self._count * TICK <= TARE_TIME:
            self._bias += (force - self._bias) / self._count
            self._anchor[:] = self._bias
        elif free:
            self._bias += np.clip((force - self._bias) / TARE_TIME, -TARE_RATE, TARE_RATE) * TICK
            if leash is None:
                self._anchor[:] = self._bias
            else:  # Or something soft, pressed slowly, would pass for drift.
                away = self._bias - self._anchor
                self._bias[:] = self._anchor + away / max(1.0, float(np.linalg.norm(away)) / leash)
        self.tared |= free

    def tare(self) -> None:
        """Take the present reading as zero."""
        self._bias[:] = self._anchor[:] = self._smooth
        self.tared = True

    @property
    def total(self) -> float:
        """The size of the force."""
        return float(np.linalg.norm(self._smooth - self._bias))

    @property
    def axial(self) -> float:
        """Its size along the hand's z."""
        return float(abs(self._smooth[2] - self._bias[2]))

    @property
    def sideways(self) -> float:
        """Its size across the hand's z."""
        return float(np.linalg.norm((self._smooth - self._bias)[:2]))
