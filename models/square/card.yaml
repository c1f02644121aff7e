format: 1
command: c2f train square_0.5mm --samples 8000 --steps 3000 --batch 32 --seed 0 --device cpu --also square_2.5mm --also square_1.25mm --out models/square
seed: 0
spent: {samples: 8000, steps: 3000, batch: 32, device: cpu, minutes: 17.4}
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
  sha256: 24f584e9ac9e1e2f5370457b45771bcafad9abd01eb349b1cf00fc8175956f75
  errors: {sideways_mm: 0.722, touching_mm: 0.579, height_mm: 0.666, yaw_deg: 0.323}
guess:
  sha256: a06d765991e0cb5a5147eeb5040e045d67128840fbc94429abf931053abb9be6
  errors: {across_mm: 3.665, along_mm: 13.804, yaw_deg: 4.262, presence_right: 0.891}
