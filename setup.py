import re
from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

NAME = "ros2_oneformer3d"
HERE = Path(__file__).resolve().parent  # colcon --symlink-install runs this file through a link

setup(
    name=NAME,
    version=re.findall(r"<version>(.+)</version>", (HERE / "package.xml").read_text("utf-8"))[0],
    description="Semantic, instance and panoptic segmentation of RGB-D point clouds, as a ROS 2 node",
    long_description=(HERE / "README.md").read_text("utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    license_files=["LICENSE", "NOTICE"],
    python_requires=">=3.10",
    packages=find_packages(include=[f"{NAME}*"]) + find_packages("training"),
    package_dir={"oneformer3d_training": "training/oneformer3d_training"},
    package_data={
        NAME: ["py.typed", "checkpoints/*.safetensors", "class_lists/*.csv", "demo/*", "ros/*.rviz", "ros/*.xml"],
        "oneformer3d_training": ["recipes/*.yaml"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*.*")),
        (f"share/{NAME}/examples", glob("examples/*.*")),
    ],
    install_requires=[
        "huggingface_hub>=0.26",
        "laspy[lazrs]>=2.5",
        "numba>=0.59",
        "numpy>=1.22",
        "pandas>=2.0",
        "pillow>=10.1",
        "plyfile>=1.0",
        "pydantic>=2.6",
        "pypcd4>=1.5",
        "rich>=13",
        "rosbags>=0.11",
        "safetensors>=0.4",
        "scipy>=1.8",
        "torch>=2.5.0a0",  # JetPack 6 has this build. Any higher bound makes pip replace it by one that sees no GPU.
        "typer>=0.19",
    ],
    extras_require={
        "train": [
            "embreex>=2.17; platform_machine != 'aarch64'",
            "pyyaml",
            "tensorboardX",
            "threadpoolctl",
            "trimesh>=4.6",
        ],
        "show": ["open3d>=0.18"],
        "triton": ["triton>=3.2"],  # torch's CUDA builds for x86_64 bring it already
        "spconv": [
            "spconv-cu120>=2.3.6; python_version < '3.11' and platform_machine == 'x86_64'",
            "spconv-cu126>=2.3.8; python_version >= '3.11' and platform_machine == 'x86_64'",
        ],
        "test": ["pytest"],  # tells colcon which runner to use
    },
    entry_points={
        "console_scripts": [
            f"oneformer3d = {NAME}.cli.main:main",
            f"oneformer3d_node = {NAME}.ros.main:main",
        ]
    },
    zip_safe=False,
)
