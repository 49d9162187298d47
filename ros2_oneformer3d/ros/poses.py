"""Where a camera was when it took a cloud: from TF, a pose topic and the parameter `mounts`."""

from dataclasses import replace
from functools import partial
from importlib.util import find_spec

from rclpy.node import Node

from ..errors import InputError
from ..geometry.pose import Pose
from ..geometry.pose_history import TimedPose
from ..scene.poses import CloudHeader, Fix, LookUp, Placement, base_by_tf, fix_by_tf, fix_of, is_fixed_frame
from ..scene.problems import Cause, Problem
from .parameters import LiveParameters, Parameters
from .pose_topic import PoseTopic


class Poses:
    """No method waits."""

    def __init__(self, node: Node, settings: LiveParameters) -> None:
        self._settings = settings
        self._topic = PoseTopic(node, settings.values.pose_topic) if settings.values.pose_topic else None
        self._tf = None
        if find_spec("tf2_ros"):
            from .tf import Tf

            self._tf = Tf(node)

    @property
    def has_tf(self) -> bool:
        return self._tf is not None

    def watch(self) -> None:
        if self._topic:
            self._topic.follow()

    def time_went_back(self) -> None:
        if self._tf:
            self._tf.forget_motion()

    def find(self, header: CloudHeader) -> Fix:
        settings = self._settings.values
        look_up = partial(self._by_tf, header)
        return replace(self._in_world(header, settings, look_up), on_base=self._on_base(header, settings, look_up))

    def _by_tf(self, header: CloudHeader, target: str) -> TimedPose | None:
        return self._tf.look_up(header.frame, header.stamp, target) if self._tf else None

    def _on_base(self, header: CloudHeader, settings: Parameters, look_up: LookUp) -> Placement | None:
        mount = settings.mount_poses.get(header.frame)
        if mount and (self._topic is None or self._topic.is_body_upright):
            body = settings.pose_frame or (self._topic.frames.body if self._topic else "")
            return Placement(mount, body, "the parameter mounts")
        return base_by_tf(look_up, header.frame, settings.world_frame)

    def _in_world(self, header: CloudHeader, settings: Parameters, look_up: LookUp) -> Fix:
        world_frame = settings.world_frame
        if not world_frame:
            return Fix(problem=Problem(Cause.NO_WORLD_FRAME, "world_frame is empty"))
        is_in_world = header.frame == world_frame
        if self._topic and not is_in_world and not is_fixed_frame(header.frame):
            try:
                return self._by_topic(self._topic, header, settings, look_up)
            except InputError as error:
                return Fix(world_frame, problem=Problem(Cause.INVALID_POSE, str(error)))
        if not self._tf and not is_in_world:
            return Fix(world_frame, problem=Problem(Cause.NO_POSE, "tf2_ros is not installed: set pose_topic"))
        return fix_by_tf(look_up, header.frame, world_frame, settings.pose_tolerance)

    @staticmethod
    def _by_topic(topic: PoseTopic, header: CloudHeader, settings: Parameters, look_up: LookUp) -> Fix:
        world_frame = settings.world_frame
        found, frames = topic.at(header.stamp)
        if found is None:
            return Fix(world_frame, problem=Problem(Cause.NO_POSE, topic.why_silent()))
        body = settings.pose_frame or frames.body
        mount = _mount_on(body, header.frame, settings, look_up)
        if mount is None:
            text = f"nothing tells where {header.frame} is on {body or 'the robot'}: give it in mounts, or by TF"
            return Fix(world_frame, problem=Problem(Cause.NO_MOUNT, text))
        fix = fix_of(found @ mount, topic.source, frames.world, settings.pose_tolerance)
        if frames.world == world_frame:
            return fix
        text = f"the poses on {topic.name} are in {frames.world!r}: set world_frame to that"
        return replace(fix, world_frame=world_frame, problem=Problem(Cause.OTHER_FRAME, text))


def _mount_on(body: str, frame: str, settings: Parameters, look_up: LookUp) -> TimedPose | None:
    """Returns the pose of a cloud's frame on the body whose poses the topic carries."""
    if mount := settings.mount_poses.get(frame):
        return TimedPose(mount)
    is_lone_camera = not body and len(settings.cameras) < 2
    if body == frame or is_lone_camera:
        return TimedPose(Pose())
    return look_up(body) if body else None
