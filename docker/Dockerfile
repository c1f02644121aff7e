# c2f on ROS 2 Jazzy. From the repository's root: docker build -f docker/Dockerfile -t c2f .
FROM ros:jazzy-ros-base
SHELL ["/bin/bash", "-o", "pipefail", "-c"]

# ROS 2's repository keeps only the newest version of each package, so none is pinned.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends \
      libegl1 libgl1 libgomp1 libosmesa6 libusb-1.0-0 python3-venv \
      ros-jazzy-cv-bridge ros-jazzy-realsense2-camera ros-jazzy-rviz2 \
    && rm -rf /var/lib/apt/lists/*

ENV VIRTUAL_ENV=/opt/venv PATH=/opt/venv/bin:$PATH
WORKDIR /opt/c2f
COPY . .
# Jazzy's extension modules are built against numpy 1.
# hadolint ignore=DL3013,SC1091
RUN python3 -m venv --system-site-packages $VIRTUAL_ENV \
    && pip install --no-cache-dir "numpy<2" . hypothesis psutil pytest \
    && rm -rf build \
    && . /opt/ros/jazzy/setup.sh \
    && colcon build \
    && rm -rf build log

ENV ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
ENTRYPOINT ["/opt/c2f/docker/entrypoint.sh"]
CMD ["ros2", "launch", "c2f", "bringup.launch.py"]
