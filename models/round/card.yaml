format: 1
command: c2f train round_5mm --samples 4000 --steps 2000 --batch 32 --seed 0 --device cpu --out models/round
seed: 0
spent: {samples: 4000, steps: 2000, batch: 32, device: cpu, minutes: 12.3}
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
  sha256: 5517e7856ca5de39ed6141c576a5a44599eb963e8dea1ef688535373357ffe71
  errors: {sideways_mm: 0.634, touching_mm: 0.539, height_mm: 0.632, yaw_deg: 0.0}
guess:
  sha256: 50b01ed573c96c965908476c88b9a7e5759c2321778dc1cc0154c0330e148490
  errors: {across_mm: 4.479, along_mm: 9.471, yaw_deg: 0.125, presence_right: 0.875}
