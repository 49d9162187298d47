"""The doctor's look at a live topic, through the node's own subscription and poses."""

import time
from collections.abc import Iterator

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from sensor_msgs.msg import PointCloud2

from ..classes import census
from ..errors import InputError
from ..io.pointcloud2 import decode
from ..scene.poses import CloudHeader
from ..scene.stream import Options, Stream
from ..scene.world import MAP_VOXELS, World
from ..segmenter import Segmenter
from .parameters import LiveParameters
from .poses import Poses
from .spinning import spin_for
from .subscription import CameraSubscription, cloud_topics

_DISCOVERY_SECONDS = 2.0


def examine(segmenter: Segmenter, topic: str | None, world_frame: str, seconds: float) -> Iterator[tuple[str, str]]:
    context = rclpy.Context()
    rclpy.init(args=[], context=context)
    node = Node(
        "oneformer3d_doctor", context=context, parameter_overrides=[Parameter("world_frame", value=world_frame)]
    )
    executor = SingleThreadedExecutor(context=context)
    try:
        executor.add_node(node)
        poses = Poses(node, LiveParameters(node))
        spin_for(executor, 0 if topic else _DISCOVERY_SECONDS)
        topics = [topic] if topic else [name for name in cloud_topics(node) if "/oneformer3d/" not in name]
        if len(topics) != 1:
            yield (
                "note",
                f"choose a camera with --topic, from: {', '.join(topics)}" if topics else "no camera publishes clouds",
            )
            return
        newest: list[tuple[PointCloud2, CloudHeader]] = []
        times: list[float] = []
        lost: list[int] = []

        def receive(message: PointCloud2, header: CloudHeader) -> None:
            newest[:] = [(message, header)]
            times.append(time.monotonic())

        try:
            camera = CameraSubscription(node, topics[0], receive, lost.append)
        except rclpy.exceptions.InvalidTopicNameException as error:
            raise InputError(f"{topics[0]!r} is not a topic's name") from error
        for _ in range(round(seconds / 0.25)):
            camera.follow("auto")
            spin_for(executor, 0.25)
        if not newest:
            yield "FAULT", camera.why_silent()
            return
        message, header = newest[0]
        rate = (len(times) - 1) / max(times[-1] - times[0], 1e-3)
        fields = " ".join(field.name for field in message.fields) + f" in {message.header.frame_id!r}"
        yield (
            "ok",
            f"{camera.name}: {message.width}x{message.height} with {fields}, at {rate:.1f} Hz",
        )
        if sum(lost) > len(times):
            yield "FAULT", camera.why_lossy()
        yield from _examine_cloud(segmenter, message, header, poses, world_frame)
    finally:
        executor.shutdown()
        node.destroy_node()
        context.try_shutdown()


def _examine_cloud(
    segmenter: Segmenter, message: PointCloud2, header: CloudHeader, poses: Poses, world_frame: str
) -> Iterator[tuple[str, str]]:
    stream = Stream(segmenter, World(segmenter.config.classes, world_frame, MAP_VOXELS))
    try:
        frame = stream.process(decode(message), header, poses.find, Options())
    except InputError as error:
        yield "FAULT", f"its cloud cannot be used: {error}"
        return
    if not len(frame.result.voxel_xyz):
        yield "FAULT", "its cloud has no point in range: is the camera covered, or not in metres?"
        return
    yield "ok", f"up comes from {frame.up_source}; it shows {census(item.name for item in frame.result.instances)}"
    if frame.fix.on_base:
        yield "ok", f"the robot's base, which tells where the ground is, comes from {frame.fix.on_base.source}"
    else:
        yield "note", "TF does not link it to base_footprint or base_link, so the ground is the lowest plane seen"
    if frame.fix.problem:
        yield "note", f"there will be no map: {frame.fix.problem.text}"
    else:
        yield "ok", f"its pose is known in {world_frame}"
