PYTHON ?= python3
BIN := .venv/bin

# With a ROS 2 sourced, use it. Otherwise rclpy comes from wheels.
ifeq ($(ROS_DISTRO),)
ROS := wheels
REQUIREMENTS := requirements/dev.txt requirements/ros-wheels.txt
else
ROS := $(ROS_DISTRO)
REQUIREMENTS := requirements/dev.txt
VENV_OPTIONS := --system-site-packages
endif
READY := .venv/ready-$(ROS)

.PHONY: setup demo test lint format

setup: $(READY)

# The two kinds of ROS must not mix, so an environment made for the other kind is made afresh.
$(READY): setup.py $(REQUIREMENTS)
	test -e $@ || $(PYTHON) -m venv --clear $(VENV_OPTIONS) .venv
	$(BIN)/python -m pip install --quiet $(addprefix -r ,$(REQUIREMENTS))
	touch $@

demo: $(READY)
	$(BIN)/oneformer3d demo

test: lint
	$(BIN)/python -c "import vision_msgs" 2>/dev/null || $(BIN)/python test/ros/vision_fixture.py
	$(BIN)/python -m pytest -n 2 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: $(READY)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
