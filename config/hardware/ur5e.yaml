# A UR5e behind MoveIt Servo. Copy this file, and fill in the keys that are left empty. Metres, in base_link.
format: 1
arm: ur5e
servo:
  node: /servo_node
  wrench_topic: /force_torque_sensor_broadcaster/wrench
  gripper_action:  # A control_msgs/GripperCommand action, such as /robotiq_gripper_controller/gripper_cmd
  gripper_open:    # Its position when open,
  gripper_closed:  # and when closed on nothing.
table_height:      # By tape measure.
workspace:         # Where the held part may go, such as {low: [0.15, -0.25, -0.21], high: [0.75, 0.40, 0.30]}
speed: 0.25
camera: {driver: realsense2_camera, model: d435}
calibration: calibration.yaml
# For a cell with obstacles:
# moveit: {robot: ur, package: my_cell_moveit_config, group: ur_manipulator}
