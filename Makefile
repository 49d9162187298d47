PYTHON ?= python3
BIN := .venv/bin

# With a ROS 2 sourced, use it. Otherwise rclpy comes from wheels.
ifeq ($(ROS_DISTRO),)
ROS := wheels
REQUIREMENTS := requirements/dev.txt requirements/ros-wheels.txt
else
ROS := $(ROS_DISTRO)
REQUIREMENTS := requirements/dev.txt requirements/workspace.txt
VENV_OPTIONS := --system-site-packages
endif
READY := .venv/ready-$(ROS)

.PHONY: setup demo test lint resolve format

# The model runs without its image encoder, less well, so being offline must not stop the set-up.
setup: $(READY)
	-$(BIN)/oneformer3d download

# The two kinds of ROS must not mix, so an environment made for the other kind is made afresh.
$(READY): setup.py $(REQUIREMENTS)
	test -e $@ || $(PYTHON) -m venv --clear $(VENV_OPTIONS) .venv
	$(BIN)/python -m pip install $(addprefix -r ,$(REQUIREMENTS))
	touch $@

demo: setup
	$(BIN)/oneformer3d demo

test: setup lint resolve
	$(BIN)/python -c "import vision_msgs" 2>/dev/null || $(BIN)/python test/ros/vision_fixture.py
	$(BIN)/python -m pytest -n 2 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Each documented install must resolve from the public packages, on the Pythons of Ubuntu 22.04 and 24.04.
# uv looks neither at what is installed nor at pip's settings, where a CPU build of torch would hide a conflict.
# The lookups wait on the network, so they all run at once.
RESOLVE = $(BIN)/uv pip compile --quiet --no-config > /dev/null --python-version $* --python-platform
resolve: $(READY)
	$(MAKE) --jobs resolve-wheels-3.10 resolve-wheels-3.12 resolve-workspace-3.10 resolve-workspace-3.12 resolve-jetson-3.10

resolve-wheels-%:
	$(RESOLVE) x86_64-manylinux_2_35 requirements/dev.txt requirements/ros-wheels.txt
resolve-workspace-%:
	$(RESOLVE) x86_64-manylinux_2_35 requirements/dev.txt requirements/workspace.txt setup.py --all-extras
resolve-jetson-%:
	$(RESOLVE) aarch64-manylinux_2_35 setup.py requirements/workspace.txt --extra train --extra triton

format: $(READY)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
