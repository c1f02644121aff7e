"""Trials, their scoring and reports."""
