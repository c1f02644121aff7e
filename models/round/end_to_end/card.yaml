format: 1
command: c2f study baselines --scale reduced --seed 0
spent: {samples: 15000, steps: 3000, batch: 32, device: cpu, minutes: 13.22}
hand_from_camera:
  xyz: [0.145, 0.0, -0.05938]
  xyzw: [0.17106461289602903, -0.17106461289602903, -0.6861026878060832, 0.6861026878060832]
hand_from_moving:
  xyz: [-0.0, 0.0, 0.13962]
  xyzw: [1.0, 0.0, 0.0, 0.0]
network:
  sha256: f7a3b1eef2773ae6d4b1549f62bc60bfba6f9fc1ce06ee54cb9b1698085f0c2c
  errors: {sideways_mm: 1.867, touching_mm: 1.815, height_mm: 1.953, yaw_deg: 0.0}
