import itertools
import os
from contextlib import ExitStack

import pytest

from ros2_oneformer3d.ros import sandbox
from ros2_oneformer3d.ros.probe import probing

_numbers = itertools.count()


class Rig:
    """The node's own process, in a namespace of its own, and a probe that talks to it over DDS."""

    def __init__(self, stack, folder):
        self._stack, self._log_path = stack, folder / "node.log"
        self.namespace = f"/test_{os.getpid()}_{next(_numbers)}"

    def start(self, qos=1, command=None, **parameters):
        log = self._stack.enter_context(self._log_path.open("w"))
        command = command or sandbox.node_command(self.namespace, **parameters)
        self.process = self._stack.enter_context(sandbox.running(command, log))
        self.probe = self._stack.enter_context(
            probing(self.process, ("cloud", "voxels", "markers"), self.namespace, qos)
        )
        return self

    @property
    def log(self):
        return self._log_path.read_text()

    def logs(self, text):
        return self.probe.spin(60, lambda: text in self.log)

    def call(self, service, name, **request):
        client = self.probe.node.create_client(service, f"oneformer3d/{name}")
        assert client.wait_for_service(30)
        answer = client.call_async(service.Request(**request))
        assert self.probe.spin(30, answer.done)
        return answer.result()


@pytest.fixture
def rig(tmp_path):
    with ExitStack() as stack:
        yield Rig(stack, tmp_path)


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """A running node with no parameter set."""
    with ExitStack() as stack:
        rig = Rig(stack, tmp_path_factory.mktemp("node")).start()
        rig.probe.connect()
        yield rig
