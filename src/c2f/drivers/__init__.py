"""Real arms and cameras, with no ROS 2."""
