# A Sawyer cell. Copy this file, and fill in the three keys that are left empty. Metres, in the robot's base frame.
format: 1
arm: sawyer
sawyer:
  master:         # The robot's name or address, such as 021611CP00085.local
table_height:     # By tape measure. A table 20 cm below the base plate is -0.20.
workspace:        # Where the held part may go, such as {low: [0.15, -0.25, -0.21], high: [0.75, 0.40, 0.30]}
speed: 0.25
camera: {driver: pyrealsense2, model: d435}
calibration: calibration.yaml
