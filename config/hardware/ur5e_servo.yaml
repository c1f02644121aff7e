# Parameters for MoveIt Servo (Jazzy) under c2f, which sends it joint velocities in rad/s.
servo_node:
  ros__parameters:
    moveit_servo:
      move_group_name: ur_manipulator
      command_in_type: speed_units
      publish_period: 0.01
      incoming_command_timeout: 0.1
      # A trajectory ends by itself if Servo dies. A forward velocity controller would keep its last speed.
      command_out_type: trajectory_msgs/JointTrajectory
      command_out_topic: /scaled_joint_trajectory_controller/joint_trajectory
      publish_joint_positions: true
      publish_joint_velocities: true
      max_expected_latency: 0.05
      use_smoothing: false  # c2f's commands are smooth already, and a filter would delay each stop.
      is_primary_planning_scene_monitor: false
      check_collisions: true
