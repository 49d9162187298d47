"""Gives Fast DDS enough shared memory to deliver whole clouds to best-effort subscribers on this machine."""

import filecmp
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .presets import DISTRIBUTIONS_BEFORE_KILTED

PROFILE = Path(__file__).with_name("large_clouds.xml")
# Fast DDS 2, in Humble and Jazzy, reads the first of each pair. Fast DDS 3, from Kilted on, reads the second.
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_PROFILES_IN_WORKING_DIRECTORY = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")

_SHARED_MEMORY = Path("/dev/shm")
# Docker gives a container only 64 MiB, and the subscribers need room there too.
_SHARE_OF_FREE_MEMORY = 0.5
# A smaller segment could not hold even one 640x480 cloud of positions.
_SMALLEST_SEGMENT_BYTES = 4 << 20


def reason_to_keep_transports() -> str | None:
    """Say why the transports of Fast DDS must stay as they are, or return None if the profile can be used."""
    for variable in PROFILE_VARIABLES:
        if os.environ.get(variable) and not _is_our_profile(os.environ[variable]):
            return f"{variable} is set"
    if not os.environ.get("SKIP_DEFAULT_XML_FILE", "").startswith("1"):
        for name in _PROFILES_IN_WORKING_DIRECTORY:
            if os.path.exists(name):
                return f"the working directory has {name}"
    if os.environ.get("FASTDDS_BUILTIN_TRANSPORTS", "").startswith(("UDP", "NONE")):
        return "FASTDDS_BUILTIN_TRANSPORTS turns shared memory off"
    if not os.access(_SHARED_MEMORY, os.W_OK) or _available_bytes() < _SMALLEST_SEGMENT_BYTES:
        return f"{_SHARED_MEMORY} has no room"
    return None


@contextmanager
def large_shared_memory() -> Iterator[None]:
    """Apply the profile, with a segment that fits this machine, to the nodes that are created in the block.

    The profile adds no network transport, so it reaches no further than stock Fast DDS. Other middleware ignores it.
    """
    profile = re.sub(
        r"(?<=<segment_size>)\d+",
        lambda size: str(min(int(size[0]), _available_bytes())),
        PROFILE.read_text("utf-8"),
    )
    # Kilted warns of the older variable. The wheels of Jazzy do not set ROS_DISTRO.
    is_before_kilted = os.environ.get("ROS_DISTRO", "jazzy") in DISTRIBUTIONS_BEFORE_KILTED
    variable = PROFILE_VARIABLES[0] if is_before_kilted else PROFILE_VARIABLES[1]
    # In a read-only container, this may be the only folder that can be written to.
    with tempfile.NamedTemporaryFile("w", prefix="oneformer3d_", suffix=".xml", dir=_SHARED_MEMORY) as file:
        file.write(profile)
        file.flush()
        os.environ[variable] = file.name
        try:
            yield
        finally:
            del os.environ[variable]


def _is_our_profile(path: str) -> bool:
    """A shell in which the profile was exported for a camera may start the node too."""
    return os.access(path, os.R_OK) and filecmp.cmp(path, PROFILE, shallow=False)


def _available_bytes() -> int:
    return int(shutil.disk_usage(_SHARED_MEMORY).free * _SHARE_OF_FREE_MEMORY)
