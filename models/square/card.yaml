format: 1
command: c2f train square_0.5mm --samples 20000 --steps 7000 --batch 32 --seed 0 --device cpu --also square_2.5mm --also square_1.25mm --out models/square
seed: 0
spent: {samples: 20000, steps: 7000, batch: 32, device: cpu, minutes: 53.3}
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
  sha256: 827e9a4aeaa89d93c15f93c7ef7157df3d3f4ff51d2f37630ec38a386688ee57
  errors: {sideways_mm: 0.681, touching_mm: 0.486, height_mm: 0.666, yaw_deg: 0.249}
guess:
  sha256: 28dd14b41f90b161d2302b3a63af4597544a21ab1c4c7e9c84f9e3423973b3c9
  errors: {across_mm: 2.297, along_mm: 10.579, yaw_deg: 2.237, presence_right: 0.938}
