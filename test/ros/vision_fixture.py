"""vision_msgs, generated from our own list of its fields where it is not installed. Run as a script, this builds it."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np

from ros2_oneformer3d.io.bags.vision_types import VISION_TYPES

FOLDER = Path(sys.prefix, "vision_fixture")
PACKAGE = """<package format="3"><name>vision_msgs</name><version>4.1.0</version><description>Fixture</description>
<maintainer email="maintainers@example.invalid">Tests</maintainer><license>Apache-2.0</license>
<member_of_group>rosidl_interface_packages</member_of_group></package>"""
BUILD = """cmake_minimum_required(VERSION 3.8)
project(vision_msgs)
foreach(name ament_cmake rosidl_default_generators geometry_msgs std_msgs)
  find_package(${name} REQUIRED)
endforeach()
file(GLOB messages RELATIVE ${CMAKE_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(vision_msgs ${messages} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
"""


def build():
    (FOLDER / "msg").mkdir(parents=True, exist_ok=True)
    (FOLDER / "package.xml").write_text(PACKAGE)
    (FOLDER / "CMakeLists.txt").write_text(BUILD)
    for name, fields in VISION_TYPES.items():
        (FOLDER / "msg" / f"{name}.msg").write_text("\n".join(fields).replace("vision_msgs/", ""))
    # The wheels name the headers of the machine that built them.
    headers = f'"{sysconfig.get_path("include")};{np.get_include()}"'
    for path in Path(sys.prefix).glob("share/*/cmake/*generator_pyExport.cmake"):
        path.write_text(re.sub('"/opt/python/[^"]*"', headers, path.read_text()))
    environment = os.environ | dict.fromkeys(["AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH"], sys.prefix)
    options = ["-DBUILD_TESTING=OFF", f"-DPython3_EXECUTABLE={sys.executable}", f"-DCMAKE_INSTALL_PREFIX={sys.prefix}"]
    for arguments in (["-B", "build", *options], ["--build", "build", "--target", "install", "-j", "2"]):
        subprocess.run(["cmake", *arguments], cwd=FOLDER, env=environment, check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__" and Path(sys.prefix, "share", "rosidl_default_generators").is_dir():  # only among the wheels
    build()
