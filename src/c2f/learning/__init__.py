"""Experts, datasets, networks, training and export."""
