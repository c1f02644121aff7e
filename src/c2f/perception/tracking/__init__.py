"""Tracks both parts from their CAD, with sub-pixel edges and depth."""

from c2f.perception.tracking.tracker import Tracker

__all__ = ["Tracker"]
