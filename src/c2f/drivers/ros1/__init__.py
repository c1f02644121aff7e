"""Just enough of ROS 1 to talk to a robot, on a machine that has none."""
