# docker compose -f docker/compose.yaml up sim
# C2F_CELL=/folder/with/cell.yaml docker compose -f docker/compose.yaml up hardware
x-c2f: &c2f
  image: c2f
  build: {context: .., dockerfile: docker/Dockerfile}
  init: true
  stop_signal: SIGINT
  stop_grace_period: 20s
  shm_size: 1gb  # Each node takes 32 MiB for images.

services:
  sim:
    <<: *c2f
    volumes: ["state:/root/.ros"]

  hardware:
    <<: *c2f
    profiles: [hardware]
    command: [ros2, launch, c2f, bringup.launch.py, "hardware:=/cell/cell.yaml"]
    network_mode: host  # A Sawyer connects back to the bridge.
    ipc: host  # Nodes on the host see the same addresses, and so expect the same shared memory.
    device_cgroup_rules: ["c 81:* rmw", "c 189:* rmw"]  # Video and USB devices, for the RealSense.
    volumes: ["${C2F_CELL:-.}:/cell", "/dev:/dev", "state:/root/.ros"]

volumes:
  state:
