"""Objects that last, and the map of voxels by which they are recognised."""

from collections import Counter
from itertools import combinations

import numpy as np

from ..classes import ObjectClass
from ..geometry.box_fitting import upright_boxes
from ..geometry.pose import Pose
from ..result import Instance, painted
from .association import Overlaps, by_place, settle
from .objects import Ids, Remembered
from .observation import Observation
from .problems import Cause, Problem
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
_CONFLICT_FRAMES = 5
_MOST_CONFLICT_IN_A_FRAME = 0.5
_CONFLICT_TO_REPORT = 0.2
_CONFLICT_TO_CLEAR = 0.05
"""Voxels seen through for each one seen, over the last few frames. With right poses it was 0.07 at most."""
_SMALLEST_VIEW = 500  # Voxels. A few that are seen through beside a smaller view mean nothing.


class Memory:
    """Poses and boxes are in the map's own frame, which is the world's until the poses jump."""

    def __init__(self, classes: tuple[ObjectClass, ...], edge: float, capacity: int, ids: Ids) -> None:
        self.classes = classes
        self.ids = ids
        self.map = VoxelMap(edge, capacity)
        self.objects: dict[int, Remembered] = {}
        self.frames = 0
        self.origin = np.zeros(3)
        """The voxels are measured from here, which keeps float32 exact."""
        self.anchor = Pose()
        """The pose of the map's own frame in the world."""
        self.moved_at = 0
        """The stamp, in nanoseconds, of the cloud that last moved the anchor."""
        self.is_loaded = False
        self.is_surveyed = False
        """Whether it was loaded in a frame that lasts. A jump then corrects the robot's place, not the map's."""
        self.problems: dict[Cause, Problem] = {}
        """What is wrong with it."""
        self._conflict = 0.0
        self._share_to_show = np.array([_SHARE_IN_A_THING if c.is_thing else _SHARE_IN_STUFF for c in classes])

    def observe(self, seen: Observation, pose: Pose, weight: float = 1) -> list[int]:
        """Adds a frame that has at least one voxel, and returns the id of each of its objects."""
        if not self.frames:
            self.origin = (pose.apply(seen.xyz.mean(0)) if seen.ray_ends is None else pose.position).round()
        self.frames += 1
        if self.map.make_room(len(seen.xyz)):
            self._note_eviction()
        xyz = self._local(seen.xyz, pose)
        instance = seen.instance
        carving = self._carve(seen, pose)
        self._note_conflict(len(carving.seen_through) / max(len(xyz), _SMALLEST_VIEW))
        overlaps = self._overlaps(xyz, seen)
        ids = self._identify(seen, pose, overlaps, carving)

        votes = weight * seen.votes
        rows = self.map.fuse(xyz, seen.label, np.array([0, *ids])[instance], votes, self.frames)
        sizes = np.bincount(instance, votes, len(ids) + 1)[1:]
        for item, number, size in zip(seen.instances, ids, sizes, strict=True):
            self.objects[number].see(item, float(size), self.frames)

        nearby = np.union1d(carving.nearby, rows[instance > 0])
        cleared = Counter(carving.cleared.tolist())
        self._merge(overlaps, ids, nearby)
        self._measure([number for number in {*ids, *overlaps.ids.tolist(), *cleared} if number in self.objects], nearby)
        self._forget(cleared, nearby)
        return ids

    def recognise(self, seen: Observation, pose: Pose) -> dict[int, int]:
        """For a frame whose pose is too rough to map by: from an object's place in its list to a known id."""
        return self._overlaps(self._local(seen.xyz, pose), seen).match(seen.instances, self.objects)

    def holds(self, xyz: np.ndarray) -> np.ndarray:
        """Tells for each of (N, 3) points whether it is in or beside an occupied voxel."""
        return self.map.look_up(xyz - self.origin) >= 0

    def count_seen_through(self, seen: Observation, pose: Pose) -> int:
        """Counts the voxels that a sensor at this pose would have had to look through, and changes none."""
        return self.map.count_seen_through(self._local(seen.xyz, pose), pose.position - self.origin)

    def settled_ids(self, seen: Observation, pose: Pose, ids: list[int]) -> np.ndarray:
        """Returns each token's id once the frame has voted, so that one bad frame does not split or merge objects."""
        in_object = seen.instance > 0
        token = seen.token[in_object]
        instance = seen.instance[in_object]
        rows = self.map.look_up(self._local(seen.xyz[in_object], pose), 1)
        owner = self.map.voxels["objects"][rows, 0]
        token_id = np.array([0, *ids])[seen.token_instance]
        for place in range(1, len(ids) + 1):
            tokens, settled = settle(token[instance == place], owner[instance == place], self.objects)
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

    def _local(self, xyz: np.ndarray, pose: Pose) -> np.ndarray:
        """Takes a cloud's (N, 3) positions to those of the voxels."""
        return Pose(pose.rotation, pose.position - self.origin).apply(xyz)

    def _note_eviction(self) -> None:
        self._measure(list(self.objects), self.map.occupied())
        text = (
            f"the map is full at {self.map.capacity:,} voxels, so the voxels and objects that were seen longest ago "
            "are evicted: raise map_voxels"
        )
        self.problems[Cause.MAP_FULL] = Problem(Cause.MAP_FULL, text)

    def _note_conflict(self, share: float) -> None:
        """Reports poses that are wrong all the time, and so never jump."""
        self._conflict += (min(share, _MOST_CONFLICT_IN_A_FRAME) - self._conflict) / _CONFLICT_FRAMES
        if self._conflict > _CONFLICT_TO_REPORT:
            text = (
                "the clouds keep contradicting the map: unless much has been moved, the poses are stuck or drift, "
                "or the camera's mount is wrong"
            )
            self.problems[Cause.MAP_CONTRADICTED] = Problem(Cause.MAP_CONTRADICTED, text)
        elif self._conflict < _CONFLICT_TO_CLEAR:
            self.problems.pop(Cause.MAP_CONTRADICTED, None)

    def _carve(self, seen: Observation, pose: Pose) -> Carving:
        if seen.ray_ends is not None:
            return self.map.carve(self._local(seen.ray_ends, pose), pose.position - self.origin)
        # Nobody knows where this cloud was seen from, so it shows no space to be empty.
        rows = self.map.occupied()
        return Carving(rows[self.map.voxels["objects"][rows, 0] > 0], seen_through=rows[:0], cleared=rows[:0])

    def _overlaps(self, xyz: np.ndarray, seen: Observation) -> Overlaps:
        rows = self.map.look_up(xyz)
        voxels = self.map.voxels
        instance = seen.instance
        matters = (rows >= 0) & ((instance > 0) | (voxels["objects"][rows, 0] > 0))
        rows = rows[matters]
        return Overlaps.of(
            instance[matters], len(seen.instances), voxels["objects"][rows], voxels["object_votes"][rows]
        )

    def _identify(self, seen: Observation, pose: Pose, overlaps: Overlaps, carving: Carving) -> list[int]:
        ids = overlaps.match(seen.instances, self.objects)
        if unmatched := [row for row in range(len(seen.instances)) if row not in ids]:
            seen_through = Counter(carving.seen_through.tolist())
            owners = np.unique(self.map.voxels["objects"][carving.nearby]).tolist()
            around = {*owners, *seen_through} & set(self.objects)
            instance = seen.instance
        for row in unmatched:
            item = seen.instances[row]
            free = {number: self.objects[number] for number in around - set(ids.values())}
            ids[row] = by_place(item, pose.apply(seen.xyz[instance == row + 1]), free, seen_through) or self.ids.new()
            self.objects.setdefault(ids[row], Remembered(pose.move_box(item.box)))
        return [ids[row] for row in range(len(seen.instances))]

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
