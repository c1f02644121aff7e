"""The OpenGL context that the rasterisers share."""

import atexit
import os
from functools import cache
from importlib import import_module

import mujoco

from c2f.errors import C2FError


@cache
def context() -> "mujoco.GLContext":
    """One OpenGL context serves a whole process."""
    # Named here, since ``mujoco.GLContext`` is chosen on import, and a caller may have imported MuJoCo first.
    backend = os.environ["MUJOCO_GL"]
    try:
        made = import_module(f"mujoco.{backend}").GLContext(16, 16)
        made.make_current()
    except Exception as error:  # PyOpenGL has no one error for a missing library.
        raise C2FError(
            f"OpenGL does not start with MUJOCO_GL={backend} ({error}). Unset it, and run: sudo apt install libosmesa6"
        ) from None
    atexit.register(made.free)
    return made
