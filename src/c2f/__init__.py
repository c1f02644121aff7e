"""Coarse-to-fine insertion with one wrist camera."""
