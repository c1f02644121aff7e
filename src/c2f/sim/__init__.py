"""The simulated cell: physics, sensors, renderers and randomisation."""

import os

# MuJoCo and Mesa read these on import. Software rendering needs no display, and a process has one core.
os.environ.setdefault("MUJOCO_GL", "osmesa")
os.environ.setdefault("LP_NUM_THREADS", "0")
