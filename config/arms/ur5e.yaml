# What ur5e.urdf does not say. Radians and seconds.
base: base_link
hand: tool0
# Elbow up, with the hand where the Sawyer's is at neutral.
neutral: [0.05947, -1.40383, 2.15026, -2.31802, -1.57084, -3.08215]
# Universal Robots publishes no limit; this is a cautious choice.
max_acceleration: [8, 8, 8, 10, 10, 10]
