"""Speed limits at full speed, and the helpers that keep a twist inside them."""

import numpy as np

from c2f.geometry.kinematics import Arm
from c2f.geometry.pose import Array

MAX_SPEED, MAX_TURN_RATE = 0.8, 3.0
RESPONSE = 0.04  # From a command to the arm following it.
BRAKING_TIME = 0.22  # No joint moves faster than it can stop in this time.


def joint_speed_limits(arm: Arm) -> Array:
    """Each joint's top speed under c2f."""
    return np.minimum(0.95 * arm.max_speed, BRAKING_TIME * arm.max_acceleration)


def limited(twist: Array, speed: float, turn_rate: float) -> Array:
    """The twist, slowed as a whole to keep within both limits."""
    return twist / max(1.0, float(np.linalg.norm(twist[:3])) / speed, float(np.linalg.norm(twist[3:])) / turn_rate)


def closing(error: Array, gain: float, top_speed: float, braking: float) -> Array:
    """The velocity that closes ``error`` soonest, with no overshoot."""
    distance = float(np.linalg.norm(error))
    knee = braking / gain  # The speed at which steady braking hands over to the gain.
    speed = gain * distance if gain * distance < knee else np.sqrt(2 * braking * distance - knee**2)
    return error * (min(speed, top_speed) / max(distance, 1e-12))
