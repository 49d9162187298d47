"""Objects that last, and the map of voxels by which they are recognised."""

from collections import Counter
from itertools import combinations

import numpy as np

from ..classes import ObjectClass
from ..geometry.box_fitting import upright_boxes
from ..geometry.pose import Pose
from ..result import Instance, Result, painted
from .association import Overlaps, by_place, settle
from .objects import Ids, Remembered
from .voxel_map import Carving, VoxelMap

# The share of a voxel's votes that an object needs to show in it, if the voxel is mostly called a thing, or stuff.
_SHARE_IN_A_THING, _SHARE_IN_STUFF = 0.2, 0.8
_FIRM_SHARE = 0.4  # of the mean votes in an object's voxels
_LEAST_AREA = 0.04  # square metres
_LEAST_SIGHTINGS = 5
_COVERED_SHARE = 0.7  # of an object's voxels in view, for another's mask to count as covering it
_LEAST_SHARE_IN_VIEW = 0.1
_GONE_SHARE = 0.5  # of an object's voxels, cleared since it was last seen
_FRAMES_OF_GRACE = 32


class Memory:
    """Poses and boxes are in the world's frame. The voxels are measured from `origin`, which keeps float32 exact."""

    def __init__(self, classes: tuple[ObjectClass, ...], edge: float, capacity: int, ids: Ids) -> None:
        self.classes, self.ids, self.map = classes, ids, VoxelMap(edge, capacity)
        self.objects: dict[int, Remembered] = {}
        self.origin, self.frames = np.zeros(3), 0
        self._share_to_show = np.array([_SHARE_IN_A_THING if c.is_thing else _SHARE_IN_STUFF for c in classes])

    def observe(self, result: Result, pose: Pose, weight: float = 1) -> list[int]:
        """Adds a frame, and gives the id of each of its objects."""
        self.origin, self.frames = self.origin if self.frames else pose.position.round(), self.frames + 1
        if self.map.make_room(len(result.voxel_xyz)):
            self._measure(list(self.objects), self.map.occupied())
        xyz, instance = self._voxels_of(result, pose)
        carving = self.map.carve(xyz, pose.position - self.origin)
        overlaps = self._overlaps(xyz, instance, result)
        ids = self._identify(result, pose, overlaps, carving)

        votes = weight / (1 + np.einsum("ni,ni->n", result.voxel_xyz, result.voxel_xyz) / 9)  # Noise grows with range.
        label, owner = result.tokens.label[result.voxel_token], np.array([0, *ids])[instance]
        rows = self.map.fuse(xyz, label, owner, votes, self.frames)
        for item, number, size in zip(
            result.instances, ids, np.bincount(instance, votes, len(ids) + 1)[1:], strict=True
        ):
            self.objects[number].see(item, float(size), self.frames)

        nearby, cleared = np.union1d(carving.nearby, rows[instance > 0]), Counter(carving.cleared.tolist())
        self._merge(overlaps, ids, nearby)
        self._measure([number for number in {*ids, *overlaps.ids.tolist(), *cleared} if number in self.objects], nearby)
        self._forget(cleared, nearby)
        return ids

    def recognise(self, result: Result, pose: Pose) -> dict[int, int]:
        """For a frame whose pose is too rough to map by: from an object's place in its list to a known id."""
        return self._overlaps(*self._voxels_of(result, pose), result).match(result.instances, self.objects)

    def settled_ids(self, result: Result, pose: Pose, ids: list[int]) -> np.ndarray:
        """Each token's id once the frame has voted. One frame that splits or joins objects does not outvote the map."""
        xyz, instance = self._voxels_of(result, pose)
        token, instance, xyz = result.voxel_token[instance > 0], instance[instance > 0], xyz[instance > 0]
        owner, token_id = (
            self.map.voxels["objects"][self.map.look_up(xyz, 1), 0],
            np.array([0, *ids])[result.tokens.instance],
        )
        for item in result.instances:
            tokens, settled = settle(token[instance == item.id], owner[instance == item.id], self.objects)
            token_id[tokens] = settled
        return token_id

    def listed(self) -> list[Instance]:
        """The objects that enough frames agree on. `point_count` counts voxels."""
        return [
            Instance(number, known.label, self.classes[known.label].name, known.score, known.shown, known.box)
            for number, known in self.objects.items()
            if known.sightings >= _LEAST_SIGHTINGS and known.shown * self.map.edge**2 >= _LEAST_AREA
        ]

    def labels_of(self, rows: np.ndarray, listed: list[Instance]) -> tuple[np.ndarray, ...]:
        """The class, object and confidence of these voxels."""
        voxels = self.map.voxels
        agreement = (voxels["label_votes"][rows, 0] / voxels["votes"][rows]).clip(max=1)
        return painted(listed, self._shown_owner(rows), voxels["labels"][rows, 0], agreement)

    def _voxels_of(self, result: Result, pose: Pose) -> tuple[np.ndarray, np.ndarray]:
        xyz = Pose(pose.rotation, pose.position - self.origin).apply(result.voxel_xyz)
        return xyz, result.tokens.instance[result.voxel_token].astype(np.int64)

    def _overlaps(self, xyz: np.ndarray, instance: np.ndarray, result: Result) -> Overlaps:
        rows, voxels = self.map.look_up(xyz), self.map.voxels
        matters = (rows >= 0) & ((instance > 0) | (voxels["objects"][rows, 0] > 0))
        instance, rows = instance[matters], rows[matters]
        return Overlaps.of(instance, len(result.instances), voxels["objects"][rows], voxels["object_votes"][rows])

    def _identify(self, result: Result, pose: Pose, overlaps: Overlaps, carving: Carving) -> list[int]:
        ids = overlaps.match(result.instances, self.objects)
        if unmatched := [row for row in range(len(result.instances)) if row not in ids]:
            seen_through, instance = Counter(carving.seen_through.tolist()), result.tokens.instance[result.voxel_token]
            around = {*np.unique(self.map.voxels["objects"][carving.nearby]).tolist(), *seen_through} & set(
                self.objects
            )
        for row in unmatched:
            item, free = result.instances[row], {number: self.objects[number] for number in around - set(ids.values())}
            ids[row] = (
                by_place(item, pose.apply(result.voxel_xyz[instance == item.id]), free, seen_through) or self.ids.new()
            )
            self.objects.setdefault(ids[row], Remembered(pose.move_box(item.box)))
        return [ids[row] for row in range(len(result.instances))]

    def _merge(self, overlaps: Overlaps, ids: list[int], nearby: np.ndarray) -> None:
        """Two sides of an object, first seen singly, become one, under the older id, once frames show them as one."""
        objects = self.objects
        for older, younger in combinations(sorted(ids), 2):
            if objects[older].box.is_near(objects[younger].box):
                objects[older].one_with[younger] = max(objects[older].one_with[younger] - 1, -_FRAMES_OF_GRACE)
        for row, column in zip(*np.nonzero(overlaps.shared > _COVERED_SHARE * overlaps.in_view), strict=True):
            covered = objects.get(number := int(overlaps.ids[column]))
            if covered and number not in ids and overlaps.in_view[column] >= _LEAST_SHARE_IN_VIEW * covered.owned:
                older, younger = sorted((number, ids[row]))
                objects[older].one_with[younger] += 1
                if objects[older].one_with[younger] > 0:
                    self.map.reassign(nearby, younger, older)
                    objects[older].absorb(objects.pop(younger))
                    ids[row] = older

    def _measure(self, numbers: list[int], rows: np.ndarray) -> None:
        """`rows` hold all the voxels of these objects."""
        rows = rows[np.isin(self.map.voxels["objects"][rows, 0], numbers)]
        owner, shown = self.map.voxels["objects"][rows, 0], self._shown_owner(rows)
        owned_count, shown_count = (
            dict(zip(*np.unique(one, return_counts=True), strict=True)) for one in (owner, shown)
        )
        # Stray voxels, which few frames gave to an object, would only ever widen its box.
        votes, place = self.map.voxels["object_votes"][rows, 0], np.unique(shown, return_inverse=True)[1]
        is_firm = votes >= _FIRM_SHARE * (np.bincount(place, votes) / np.bincount(place))[place]
        boxes = upright_boxes(self.map.positions[rows], shown * is_firm, self.map.edge / 2)
        for number in numbers:
            known = self.objects[number]
            known.owned, known.shown = int(owned_count.get(number, 0)), int(shown_count.get(number, 0))
            if number in boxes:
                known.box = Pose(position=self.origin).move_box(boxes[number])

    def _shown_owner(self, rows: np.ndarray) -> np.ndarray:
        voxels = self.map.voxels
        needed = self._share_to_show.take(voxels["labels"][rows, 0], mode="clip") * voxels["votes"][rows]
        return voxels["objects"][rows, 0] * (voxels["object_votes"][rows, 0] >= needed)

    def _forget(self, cleared: Counter[int], nearby: np.ndarray) -> None:
        for number, count in cleared.items():
            if (known := self.objects.get(number)) and known.seen_at < self.frames:
                known.cleared += count
                if known.cleared > _GONE_SHARE * (known.cleared + known.owned):
                    # What is left of it is too near the floor or a wall to be seen through.
                    self.map.drop(nearby[self._shown_owner(nearby) == number])
                    self.map.reassign(nearby, number, 0)
                    del self.objects[number]
        if self.frames % _FRAMES_OF_GRACE == 0:
            recent = self.frames - _FRAMES_OF_GRACE
            self.objects = {number: one for number, one in self.objects.items() if one.owned or one.seen_at > recent}
            for known in self.objects.values():
                known.one_with = Counter({n: count for n, count in known.one_with.items() if n in self.objects})
