name: CI
on: [push, pull_request]
permissions:
  contents: read

jobs:
  wheels:
    name: Lint and tests, on ROS 2 from wheels
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    env:
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  jazzy:
    name: The image, and the tests that need a full ROS 2
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: docker build --file docker/Dockerfile --tag c2f .
      # ROS 2's own pytest plugins are older than this pytest.
      - run: >-
          docker run --rm --shm-size 1g --env PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 c2f
          pytest -rs test/test_ros2.py test/test_graph.py test/test_messages.py
