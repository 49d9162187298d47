"""A private ROS network with the real node on it, for the demo, the benchmark and tests."""

import json
import os
import secrets
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

from .dds import PROFILE_VARIABLES

# Each of these could carry simulated frames beyond this machine, whatever the discovery range says.
_WAYS_OUT = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS2_EASY_MODE",
    "FASTDDS_ENVIRONMENT_FILE",
    *PROFILE_VARIABLES,
    "CYCLONEDDS_URI",
)


def go_private() -> None:
    """Keep this process and its children on loopback, in a domain that is not the user's own."""
    for name in _WAYS_OUT:
        os.environ.pop(name, None)
    if "zenoh" in os.environ.get("RMW_IMPLEMENTATION", ""):  # Its router would pass them on too.
        del os.environ["RMW_IMPLEMENTATION"]
    # On Linux, the ports of these domains are clear of the ephemeral range.
    domains = [str(domain) for domain in range(215, 233) if str(domain) != os.environ.get("ROS_DOMAIN_ID")]
    os.environ["ROS_DOMAIN_ID"] = secrets.choice(domains)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["SKIP_DEFAULT_XML_FILE"] = "1"  # Otherwise Fast DDS loads a profile from the working directory.
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"


@contextmanager
def running(command: Sequence[str], log: IO[str] | None = None) -> Iterator["subprocess.Popen[bytes]"]:
    """A process that gets Ctrl-C when the block ends."""
    with subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()


def node_command(namespace: str = "/", **parameters: object) -> list[str]:
    command = [sys.executable, "-m", f"{__package__}.main", "--ros-args", "-r", f"__ns:={namespace}"]
    for name, value in parameters.items():
        command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]  # JSON is YAML in which text stays text.
    return command
