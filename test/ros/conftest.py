import itertools
import os
from contextlib import ExitStack, contextmanager

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from odometry import Robot
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile

from ros2_oneformer3d.ros import sandbox
from ros2_oneformer3d.ros.parameters import Parameters
from ros2_oneformer3d.ros.probe import probing

_numbers = itertools.count()


class Rig:
    """The node's own process, in a namespace of its own, and a probe that talks to it over DDS."""

    def __init__(self, stack, folder):
        self._stack, self._log_path = stack, folder / "node.log"
        self._heard = {}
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

    def listen(self, topic, kind, is_latched=False):
        """A list that fills with the topic's messages."""
        if topic not in self._heard:
            durability = DurabilityPolicy.TRANSIENT_LOCAL if is_latched else DurabilityPolicy.VOLATILE
            name, qos = topic if topic[0] == "/" else f"oneformer3d/{topic}", QoSProfile(depth=9, durability=durability)
            self.probe.node.create_subscription(kind, name, self._heard.setdefault(topic, []).append, qos)
            self.probe.spin(0.3)
        return self._heard[topic]

    def reports(self, test):
        """Waits for a new status of this node that passes the test, which is also given the status's values."""
        heard = self.listen("/diagnostics", DiagnosticArray)
        heard.clear()

        def found():
            ours = (one for message in heard for one in message.status if one.name.startswith(self.namespace + "/"))
            return [one for one in ours if test(one, {pair.key: pair.value for pair in one.values})]

        assert self.probe.spin(40, found), (heard[-1:], self.log)
        return found()[0]

    def says(self, text):
        return self.reports(lambda status, _: text in status.message)

    def set(self, name, value):
        request = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, "set_parameters", parameters=request).results[0]

    @contextmanager
    def setting(self, **values):
        """Afterwards they have their defaults."""
        assert all(self.set(name, value).successful for name, value in values.items())
        try:
            yield
        finally:
            assert all(self.set(name, Parameters.model_fields[name].default).successful for name in values)

    def call(self, service, name, **request):
        client = self.probe.node.create_client(service, f"oneformer3d/{name}")
        assert client.wait_for_service(30)
        answer = client.call_async(service.Request(**request))
        assert self.probe.spin(30, answer.done)
        self.probe.node.destroy_client(client)
        return answer.result()


@pytest.fixture
def rig(tmp_path):
    with ExitStack() as stack:
        yield Rig(stack, tmp_path)


@pytest.fixture(scope="module")
def running_robot(tmp_path_factory):
    with ExitStack() as stack:
        yield Robot(Rig(stack, tmp_path_factory.mktemp("robot")).start(pose_topic="odom", map_voxels=60_000))


@pytest.fixture
def robot(running_robot):
    """A running node with a pose topic, an empty map and no mounts."""
    running_robot.start_anew()
    return running_robot


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """A running node with no parameter set."""
    with ExitStack() as stack:
        rig = Rig(stack, tmp_path_factory.mktemp("node")).start()
        rig.probe.connect()
        yield rig
