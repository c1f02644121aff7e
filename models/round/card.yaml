format: 1
command: c2f train round_5mm --samples 3000 --steps 1000 --batch 32 --seed 0 --device cpu --out models/round
seed: 0
spent: {samples: 3000, steps: 1000, batch: 32, device: cpu, minutes: 5.0}
hand_from_camera:
  xyz: [0.145, 0.0, -0.05938]
  xyzw: [0.17106461289602903, -0.17106461289602903, -0.6861026878060832, 0.6861026878060832]
hand_from_moving:
  xyz: [-0.0, 0.0, 0.13962]
  xyzw: [1.0, 0.0, 0.0, 0.0]
aim:
  target: [0.0, 0.0, -0.0228]
  span: 0.114
range: {sideways: 0.024, above: 0.05, yaw: 0.0}
centre: [0.0, 0.0, 0.016]
policy:
  sha256: 744086f5cf6150e8e8046309c01ec6b4db68da43d3d68aae179157c82cd9e9fa
  errors: {sideways_mm: 0.885, touching_mm: 0.518, height_mm: 0.601, yaw_deg: 0.0}
guess:
  sha256: 8efde6bbcb7b4166121a0dd758f029e92a835adfbd0f6fe83ac834b0ecb7ed85
  errors: {across_mm: 5.918, along_mm: 21.802, yaw_deg: 0.323, presence_right: 0.875}
