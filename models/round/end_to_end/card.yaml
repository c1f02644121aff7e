format: 1
command: c2f study baselines --scale reduced --seed 0
spent: {samples: 15000, steps: 3000, batch: 32, device: cpu, minutes: 5.45}
hand_from_camera:
  xyz: [0.145, 0.0, -0.05938]
  xyzw: [0.17106461289602903, -0.17106461289602903, -0.6861026878060832, 0.6861026878060832]
hand_from_moving:
  xyz: [-0.0, 0.0, 0.13962]
  xyzw: [1.0, 0.0, 0.0, 0.0]
network:
  sha256: 1bcff759d2bdd3db6cc5cce5b27e1517aeace0c85e4ca229f92b7663bbb79231
  errors: {sideways_mm: 2.446, touching_mm: 2.418, height_mm: 2.217, yaw_deg: 0.001}
