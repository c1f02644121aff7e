format: 1
command: c2f train screw_2.5mm --samples 6000 --steps 2500 --batch 32 --seed 0 --device cpu --out models/screw
seed: 0
spent: {samples: 6000, steps: 2500, batch: 32, device: cpu, minutes: 16.6}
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
  sha256: 81450013d1901459cbfddca42d1ba55e39287eb3f63badab21a60c9a2d003bb0
  errors: {sideways_mm: 0.915, touching_mm: 0.647, height_mm: 0.773, yaw_deg: 0.454}
guess:
  sha256: 3ec175d953ef00ba53ebc714bf27e1f0775459275dea1f4aee92e5ee7f6916d7
  errors: {across_mm: 4.132, along_mm: 21.782, yaw_deg: 11.353, presence_right: 0.917}
