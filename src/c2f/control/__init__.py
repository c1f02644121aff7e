"""From poses to guarded motion."""
