"""Poses, the camera model and arm kinematics."""
