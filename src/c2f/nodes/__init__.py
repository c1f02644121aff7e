"""One thin rclpy node a file. No other package imports ROS."""
