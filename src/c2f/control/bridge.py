"""The last step before the arm: turns twists into joint speeds, and stops the arm on its own."""

import numpy as np

from c2f.control.limits import MAX_SPEED, MAX_TURN_RATE, joint_speed_limits, limited
from c2f.control.signals import ArmState, Command, Driver
from c2f.geometry.kinematics import Arm, joint_velocities
from c2f.geometry.pose import Array
from c2f.settings import Settings

WATCHDOG = 0.1
JOINT_MARGIN = 0.01
CLOCK_SLACK = 0.02  # A command may be stamped this far ahead.
# The arm may stray from its commands by this angle, plus this much time at its recent top speed.
STRAY_ANGLE, STRAY_TIME, STRAY_MEMORY = 0.015, 0.15, 1.0


class Bridge:
    """Drives one arm. Call `tick` 100 times a second, whatever else happens."""

    def __init__(self, driver: Driver, arm: Arm, settings: Settings) -> None:
        self._driver, self._arm, self._speed = driver, arm, settings.speed
        self._twist, self._expires = np.zeros(6), -np.inf
        self._sent, self._stray, self._recent_speed = np.zeros((3, len(arm.neutral)))
        self._grip: bool | None = None
        self._last: tuple[float, Array] | None = None

    def command(self, command: Command, now: float) -> None:
        """Take a command. One that is stale, from the future or not finite stops the arm."""
        valid = -CLOCK_SLACK <= now - command.stamp < WATCHDOG and bool(np.isfinite(command.twist).all())
        self._twist, self._expires = (command.twist, now + WATCHDOG) if valid else (np.zeros(6), now)
        self._work_fingers(command.grip if valid else None)

    def tick(self, now: float) -> ArmState:
        """Read the arm and command it."""
        if now > self._expires:
            self._work_fingers(None)
        arm, reading = self._arm, self._driver.read()
        joints, velocities, fault = reading.joints, reading.velocities, reading.fault
        if not np.isfinite(np.concatenate([joints, velocities, reading.force])).all():
            fault = fault or "The arm reports a joint angle, speed or force that is not a number."
            joints, velocities = np.nan_to_num(joints, posinf=0, neginf=0), np.zeros_like(joints)
        if fault:
            self._last = None
        fault = fault or self._straying(joints, now)
        self._sent = np.zeros_like(joints)
        if not fault and 0 < self._expires - now <= WATCHDOG + CLOCK_SLACK and self._twist.any():
            fault = self._follow(joints)
        self._driver.send(self._sent)
        hand, twist = arm.base_from_hand(joints), arm.jacobian(joints) @ velocities
        return ArmState(now, joints, hand, twist, reading.force, reading.holding, reading.gripper_busy, fault)

    def _work_fingers(self, grip: bool | None) -> None:
        if grip != self._grip:
            self._grip = grip
            self._driver.grip(grip)

    def _follow(self, joints: Array) -> str:
        arm = self._arm
        speeds = joint_velocities(
            arm, joints, limited(self._twist, MAX_SPEED * self._speed, MAX_TURN_RATE * self._speed)
        )
        speeds /= max(1.0, (abs(speeds) / (joint_speed_limits(arm) * self._speed)).max())
        room = np.where(speeds > 0, arm.upper - joints, joints - arm.lower)
        stopping = speeds**2 / (2 * arm.max_acceleration) + JOINT_MARGIN
        if (room < stopping).any():
            return f"Joint {arm.joint_names[np.argmin(room - stopping)]} is at its limit. Guide the arm away from it."
        self._sent = speeds
        return ""

    def _straying(self, joints: Array, now: float) -> str:
        last, self._last = self._last, (now, joints)
        if last is None or not 0 < now - last[0] < WATCHDOG:
            self._stray[:] = 0
            return ""
        fading = np.exp((last[0] - now) / STRAY_MEMORY)
        self._stray = self._stray * fading + (joints - last[1]) - self._sent * (now - last[0])
        self._recent_speed = np.maximum(self._recent_speed * fading, abs(self._sent))
        excess = abs(self._stray) - STRAY_ANGLE - STRAY_TIME * self._recent_speed
        if excess.max() < 0:
            return ""
        return (
            f"Joint {self._arm.joint_names[np.argmax(excess)]} does not follow its commands. "
            "Check that the arm is enabled, that nothing holds or pushes it, and that it knows its payload."
        )
