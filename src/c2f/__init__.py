"""Coarse-to-fine insertion with one wrist camera. The functions are those of `c2f.api`, loaded on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from c2f.errors import C2FError

if TYPE_CHECKING:
    from c2f.api import Settings, benchmark, check, load_task, locate, new_task, run, train

__all__ = ["C2FError", "Settings", "benchmark", "check", "load_task", "locate", "new_task", "run", "train"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'c2f' has no attribute '{name}'")
    return getattr(import_module("c2f.api"), name)
