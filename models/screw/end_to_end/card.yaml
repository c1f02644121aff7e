format: 1
command: c2f study baselines --scale reduced --seed 0
spent: {samples: 15000, steps: 3000, batch: 32, device: cpu, minutes: 4.44}
hand_from_camera:
  xyz: [0.145, 0.0, -0.05938]
  xyzw: [0.17106461289602903, -0.17106461289602903, -0.6861026878060832, 0.6861026878060832]
hand_from_moving:
  xyz: [-0.0, 0.0, 0.13962]
  xyzw: [1.0, 0.0, 0.0, 0.0]
network:
  sha256: 07ea5024ec3cb3b8edf7f162002959604acbb6de4a3d76a1a31b1d0d424099a0
  errors: {sideways_mm: 2.573, touching_mm: 1.813, height_mm: 2.525, yaw_deg: 2.556}
