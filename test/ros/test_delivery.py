"""Whole clouds reach best-effort subscribers, and nothing goes further than the user allows."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2

from ros2_oneformer3d.io.cloud import Cloud
from ros2_oneformer3d.ros import dds

CAMERA_PROFILE = Path(__file__).parents[2] / "config" / "large_clouds.xml"
OWN_PROFILE = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
<transport_descriptors><transport_descriptor><transport_id>own</transport_id><type>UDPv4</type>
<interfaceWhiteList><address>{address}</address></interfaceWhiteList></transport_descriptor></transport_descriptors>
<participant profile_name="own" is_default_profile="true"><rtps>
<userTransports><transport_id>own</transport_id></userTransports><useBuiltinTransports>false</useBuiltinTransports>
<builtin><initialPeersList><locator><udpv4><address>{address}</address></udpv4></locator></initialPeersList></builtin>
</rtps></participant></profiles>"""
# The cable's other end is in the same private namespace. Without IPv6, the kernel sends nothing on it by itself.
PRIVATE_NETWORK = """set -e
for setting in /proc/sys/net/ipv6/conf/default/disable_ipv6; do test ! -e $setting || echo 1 > $setting; done
ip link add cable type veth peer name other_end
ip address add 192.0.2.1/24 dev cable
for link in lo cable other_end; do ip link set $link up; done
ip route add default dev cable
"$@"
grep cable /proc/net/dev"""
# A participant announces itself when it starts and when it leaves.
PARTICIPANT = """
import contextlib, sys, rclpy
from ros2_oneformer3d.ros import dds, sandbox
if "private" in sys.argv:
    sandbox.go_private()
is_kept = "camera" in sys.argv or dds.reason_to_keep_transports()
with contextlib.nullcontext() if is_kept else dds.large_shared_memory():
    rclpy.init()
    node = rclpy.create_node("participant")
    rclpy.spin_once(node, timeout_sec=0.3)
    node.destroy_node()
    rclpy.shutdown()
"""


def in_namespaces(script, *command, **options):
    """Run a shell script in new network and mount namespaces, and return what it prints."""
    unshare = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-c"]
    if subprocess.run(["env", *unshare, "ip link add type veth"], capture_output=True).returncode:
        pytest.skip("needs iproute2, and the right to make namespaces")
    finished = subprocess.run([*unshare, script, "-", *command], capture_output=True, text=True, timeout=120, **options)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def packets_sent(folder, settings, *arguments):
    """Count the packets that a participant with these environment variables sends beyond loopback."""
    ours = ("ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_LOCALHOST_ONLY", "SKIP_DEFAULT_XML_FILE")
    environment = {name: value for name, value in os.environ.items() if name not in ours} | settings
    command = [sys.executable, "-c", PARTICIPANT, *arguments]
    counters = in_namespaces(PRIVATE_NETWORK, *command, env=environment, cwd=folder).splitlines()[-1]
    return int(counters.split()[10])


def profile_settings(path):
    return dict.fromkeys(dds.PROFILE_VARIABLES, str(path))


def check_best_effort_delivery(probe):
    """The node must filter no class out, so that its clouds are as large as they can be."""
    assert not set(dds.PROFILE_VARIABLES) & set(os.environ)
    received = []
    probe.node.create_subscription(PointCloud2, "oneformer3d/filtered", received.append, qos_profile_sensor_data)
    probe.connect()
    rows, columns = np.mgrid[-240:240, -320:320].reshape(2, -1) / 600
    message = probe.message(Cloud(np.column_stack([columns, rows, np.ones_like(rows)]), height=480))
    assert any(probe.ask(message) and received for _ in range(20))

    stamps = []
    for _ in range(20):
        assert probe.ask(message)
        stamps.append(message.header.stamp)

    def whole():
        return sum(cloud.header.stamp in stamps and cloud.width * cloud.height == 640 * 480 for cloud in received)

    assert probe.spin(10, lambda: whole() >= 19), whole()


def test_a_best_effort_subscriber_on_stock_dds_gets_whole_clouds(rig):
    check_best_effort_delivery(rig.start(filter_classes="").probe)


def test_the_profile_leaves_every_network_transport_to_ros():
    # With ROS_LOCALHOST_ONLY, Humble replaces only the built-in transports, and keeps those of a profile.
    profile = ElementTree.parse(CAMERA_PROFILE)
    assert [element.text for element in profile.iterfind(".//{*}type")] == ["SHM"]
    assert [element.tag.partition("}")[2] for element in profile.find(".//{*}rtps")] == ["userTransports"]


def test_an_unconfined_node_reaches_the_network(tmp_path):
    assert packets_sent(tmp_path, {}) > 0


@pytest.mark.parametrize(
    "settings",
    [
        {"ROS_LOCALHOST_ONLY": "1", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"},
        {"ROS_DISCOVERY_SERVER": "127.0.0.1:11811"},
        {"FASTDDS_BUILTIN_TRANSPORTS": "SHM"},
    ],
    ids=["localhost", "discovery server", "shared memory"],
)
def test_a_confined_node_or_camera_sends_nothing_beyond_loopback(tmp_path, settings):
    assert packets_sent(tmp_path, settings) == 0
    assert packets_sent(tmp_path, settings | profile_settings(CAMERA_PROFILE), "camera") == 0


def test_the_users_own_profile_still_confines_the_node(tmp_path):
    profile = OWN_PROFILE.format(address="127.0.0.1")
    (tmp_path / "own.xml").write_text(profile)
    assert packets_sent(tmp_path, profile_settings(tmp_path / "own.xml")) == 0
    for name in ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml"):
        (tmp_path / name).write_text(profile)
    assert packets_sent(tmp_path, {}) == 0


def test_the_demo_ignores_a_profile_in_the_working_directory(tmp_path):
    profile = OWN_PROFILE.format(address="192.0.2.2").replace("192.0.2.2", "192.0.2.1", 1)
    for name in ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml"):
        (tmp_path / name).write_text(profile)
    assert packets_sent(tmp_path, {}) > 0
    assert packets_sent(tmp_path, {}, "private") == 0


def test_only_another_profile_than_ours_is_the_users_own(monkeypatch):
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", str(CAMERA_PROFILE))
    assert dds.reason_to_keep_transports() is None
    monkeypatch.setenv("FASTDDS_DEFAULT_PROFILES_FILE", "missing.xml")
    assert dds.reason_to_keep_transports() == "FASTDDS_DEFAULT_PROFILES_FILE is set"


def test_shared_memory_stays_off_if_the_user_turned_it_off(monkeypatch):
    assert dds.reason_to_keep_transports() is None
    monkeypatch.setenv("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")
    assert "FASTDDS_BUILTIN_TRANSPORTS" in dds.reason_to_keep_transports()


@pytest.mark.parametrize(("mebibytes", "segment"), [(64, 32), (6, 0)])
def test_the_segment_fits_a_containers_shared_memory(mebibytes, segment):
    script = f'mount -t tmpfs -o size={mebibytes}m none /dev/shm && ip link set lo up && "$@"'
    report = "    import glob, os; print(max(map(os.path.getsize, glob.glob('/dev/shm/*'))) >> 20)\n"
    program = PARTICIPANT.replace("    node.destroy_node()\n", report)
    largest = int(in_namespaces(script, sys.executable, "-c", program))
    assert segment <= largest <= segment * 1.2
