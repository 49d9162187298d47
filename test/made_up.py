"""Results whose labels are given, and a camera that sends them through a stream, so that no network is under test."""

from types import SimpleNamespace

import numpy as np

from ros2_oneformer3d.classes import ROBOT_CLASSES
from ros2_oneformer3d.geometry.box_fitting import upright_boxes
from ros2_oneformer3d.geometry.pose import Pose
from ros2_oneformer3d.io.cloud import Cloud
from ros2_oneformer3d.result import Instance, Result, TokenLabels
from ros2_oneformer3d.scene.poses import CloudHeader, Fix, Placement
from ros2_oneformer3d.scene.stream import Options, Stream

CLASSES = ROBOT_CLASSES
WALL, CHAIR, SOFA, PERSON = (
    [kind.name for kind in CLASSES].index(name) for name in ("wall", "chair", "sofa", "person")
)
HERE = Pose()


def labelled(xyz, label, owner):
    """Each point is a voxel and a token, and objects are numbered afresh, as `segment` does."""
    numbers, first, instance = np.unique(np.append(owner, 0), return_index=True, return_inverse=True)
    tokens = TokenLabels.of(label, instance[:-1], label, np.full(len(xyz), 0.9), np.ones((len(xyz), len(CLASSES))))
    boxes = upright_boxes(xyz, instance[:-1], 0.02)
    each = np.arange(len(xyz))
    labels = {number: int(label[first[number]]) for number in range(1, len(numbers))}
    found = [Instance(number, kind, CLASSES[kind].name, 0.9, 0, boxes[number]) for number, kind in labels.items()]
    return Result(CLASSES, found, None, tokens, each, np.ones(len(xyz), int), xyz, each, None, {})


def boards(*things):
    """A camera looks along x at a wall 4 m off. Each thing, (y, class) or (y, class, x), is a 60 cm board at 2 m."""
    y, z = np.mgrid[-0.7:0.7:0.0125, -0.4:0.4:0.0125].reshape(2, -1)
    depth = np.full(len(y), 4.0)
    label = np.full(len(y), WALL)
    owner = np.zeros(len(y), int)
    for number, (middle, kind, *given) in enumerate(things, start=1):
        distance = given[0] if given else 2.0
        is_hit = (np.abs(distance * y - middle) < 0.3) & (np.abs(distance * z) < 0.3) & (distance < depth)
        depth[is_hit] = distance + 0.01
        label[is_hit] = kind
        owner[is_hit] = number
    return labelled(np.stack([np.ones_like(y), y, z], 1) * depth[:, None], label, owner)


def fix_at(pose, world_frame="map"):
    return Fix(world_frame, pose and Placement(pose, world_frame, "the test"), is_exact=True)


class Camera:
    """It stands in for the segmenter of its own stream, and gives back the result that it was last shown."""

    config = SimpleNamespace(input=SimpleNamespace(features="colour"))

    def __init__(self, world, period=0.2):
        self.stream = Stream(self, world)
        self.period = period
        self.seconds = 100.0
        self.jumps = []
        self.hints = []

    def segment(self, *_, ground=None, **__):
        self.hints.append(ground)
        return self.result

    def see(self, result, pose=HERE, times=1, locate=None):
        self.result = result
        for _ in range(times):
            self.seconds += self.period
            header = CloudHeader("camera", round(self.seconds * 1e9))
            cloud = Cloud(result.voxel_xyz, viewpoint=np.zeros(3))
            frame = self.stream.process(cloud, header, locate or (lambda _: fix_at(pose)), Options())
            self.jumps += [frame.jump] if frame.jump else []
        return frame.result


def ids(result):
    return sorted(item.id for item in result.instances)
