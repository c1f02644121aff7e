format: 1
command: c2f study baselines --scale reduced --seed 0
spent: {samples: 15000, steps: 3000, batch: 32, device: cpu, minutes: 4.72}
hand_from_camera:
  xyz: [0.145, 0.0, -0.05938]
  xyzw: [0.17106461289602903, -0.17106461289602903, -0.6861026878060832, 0.6861026878060832]
hand_from_moving:
  xyz: [-0.0, 0.0, 0.13962]
  xyzw: [1.0, 0.0, 0.0, 0.0]
network:
  sha256: 88d5d3ec1f450123e87f5d79cc39e28e56c649a3117e7bf86fb80e60909b09b2
  errors: {sideways_mm: 2.343, touching_mm: 2.24, height_mm: 2.226, yaw_deg: 1.739}
