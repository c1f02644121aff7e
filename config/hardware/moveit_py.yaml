# moveit_py's settings. c2f takes only the shape of each path, and times the moves itself.
planning_scene_monitor_options:
  name: planning_scene_monitor
  robot_description: robot_description
  wait_for_initial_state_timeout: 10.0
planning_pipelines:
  pipeline_names: [ompl, pilz_industrial_motion_planner]
straight:
  plan_request_params:
    planning_pipeline: pilz_industrial_motion_planner
    planner_id: LIN
    planning_time: 1.0
    planning_attempts: 1
    max_velocity_scaling_factor: 0.1
    max_acceleration_scaling_factor: 0.1
around:
  plan_request_params:
    planning_pipeline: ompl
    planner_id: RRTConnect
    planning_time: 2.0
    planning_attempts: 4
    max_velocity_scaling_factor: 0.1
    max_acceleration_scaling_factor: 0.1
