# On a machine with no ROS 2, these targets install it from wheels into .venv. With ROS 2 Jazzy, use `colcon build`.
SHELL := /bin/bash
PYTHON ?= python3
VENV := $(CURDIR)/.venv
# PyPI's torch brings 3 GB of CUDA libraries. To avoid them: PIP_EXTRA_INDEX_URL=https://download.pytorch.org/whl/cpu
TORCH ?= torch==2.13.0
RUN_PACKAGES := build-essential cmake python3-dev python3-venv libosmesa6 libusb-1.0-0 libgl1 libegl1 libgomp1 libx11-6
TEST_PACKAGES := libllvm19 python3-rosmaster python3-rospy python3-genpy python3-sensor-msgs python3-std-msgs python3-geometry-msgs
# The sources come before their installed copy, so that an edit needs no build.
ROS := . "$(VENV)/bin/activate" && . install/setup.bash && export PYTHONPATH="$(CURDIR)/src:$$PYTHONPATH" &&

.PHONY: setup setup-test demo test lint clean
.NOTPARALLEL:

demo: setup
	@$(ROS) c2f demo $(ARGS)

test: setup-test
	$(ROS) pytest $(ARGS)

lint: setup-test
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

setup:
	@ci/install-packages $(RUN_PACKAGES)
	@$(MAKE) --no-print-directory --silent .venv/.installed
	@test -d install || echo "Building the workspace"
	@. .venv/bin/activate && AMENT_PREFIX_PATH="$(VENV)" CMAKE_PREFIX_PATH="$(VENV)" \
		colcon build --base-paths src ci/tf2_msgs > .venv/build.log 2>&1 || { tail -n 40 .venv/build.log; exit 1; }

setup-test: setup
	@ci/install-packages $(TEST_PACKAGES)
	@$(MAKE) --no-print-directory --silent .venv/.installed-test

.venv/.installed: pyproject.toml ci/requirements.txt
	echo "Installing Python packages and ROS 2 into .venv"
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	touch .venv/COLCON_IGNORE
	.venv/bin/pip install --quiet --requirement ci/requirements.txt --editable .
# The message wheels name include folders of the machine that built them.
	sed -i -E 's|"[^"]*/cp3[0-9]+-cp3[^"]*"|""|' .venv/share/*/cmake/export_*_generator_pyExport.cmake
	touch $@

.venv/.installed-test: .venv/.installed
	echo "Installing what the tests need into .venv"
	.venv/bin/pip install --quiet --requirement ci/requirements.txt $(TORCH) --editable '.[dev,train,path,ray]'
	touch $@

clean:
	rm -rf build install log
