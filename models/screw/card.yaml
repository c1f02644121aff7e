format: 1
command: c2f train screw_2.5mm --samples 4000 --steps 1500 --batch 32 --seed 0 --device cpu --out models/screw
seed: 0
spent: {samples: 4000, steps: 1500, batch: 32, device: cpu, minutes: 6.7}
hand_from_camera:
  xyz: [0.145, 0.0, -0.05938]
  xyzw: [0.17106461289602903, -0.17106461289602903, -0.6861026878060832, 0.6861026878060832]
hand_from_moving:
  xyz: [-0.0, 0.0, 0.13962]
  xyzw: [1.0, 0.0, 0.0, 0.0]
aim:
  target: [0.0, 0.0, -0.0228]
  span: 0.114
range: {sideways: 0.024, above: 0.05, yaw: 0.45}
centre: [0.0, 0.0, 0.016]
policy:
  sha256: 328f897e32b5770b6912704498b5947d7c51a9e7ca1c43389b47b452479d7729
  errors: {sideways_mm: 0.699, touching_mm: 0.568, height_mm: 0.581, yaw_deg: 0.395}
guess:
  sha256: 283edd05f0da7f5982c3ee9afeb1d257e4f4e7fd8bc464922d286a7e0d0b463f
  errors: {across_mm: 5.542, along_mm: 19.505, yaw_deg: 19.786, presence_right: 0.875}
