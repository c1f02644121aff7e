# What sawyer.urdf does not say. Radians and seconds.
base: base
hand: right_hand
neutral: [0, -1.18, 0, 2.18, 0, 0.57, 3.3161]
max_acceleration: [10, 8, 10, 10, 12, 12, 12]
