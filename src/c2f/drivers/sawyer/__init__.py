"""The Sawyer, over ROS 1."""
