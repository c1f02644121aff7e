"""The simulated cell: physics, sensors, renderers and randomisation."""
