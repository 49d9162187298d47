"""The poses of one moving frame over time, as a pose topic or a link of a bag's TF tree gives them."""

from bisect import bisect_right, insort
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from ..errors import InputError
from .pose import Pose

_TIME_JUMP = 10**9
"""Nanoseconds. Messages come out of order by less than this."""
_WIDEST_GAP = 10**9
"""Nanoseconds. Over a longer time a robot's path is too far from straight to be interpolated."""
_UNSTAMPED_LIFETIME = 2.0
"""Seconds for which a pose without a stamp counts as current. Even a slow source has sent another by then."""

_STAMP = attrgetter("stamp")
_RECEIVED_AT = attrgetter("received_at")


def time_went_back(stamp: int, last_stamp: int) -> bool:
    """Tells whether a stamp, in nanoseconds, shows that a bag has looped or a simulation has restarted."""
    return 0 < stamp < last_stamp - _TIME_JUMP


def unstamped_age(silence: float) -> float:
    """Returns the age in seconds of the newest pose, where no stamp tells it, from the time since it came."""
    return silence if abs(silence) > _UNSTAMPED_LIFETIME else 0


def invalid_pose_error(source: str, fault: str) -> InputError:
    return InputError(f"{source} is invalid, as when odometry is lost: {fault}")


@dataclass(frozen=True)
class TimedPose:
    """A pose that was looked up for a cloud."""

    pose: Pose
    age: float = 0
    """Seconds by which it is older than the cloud. It is 0 for an exact or interpolated pose."""
    silence: float = 0
    """Seconds since its source last sent anything."""

    def __matmul__(self, inner: "TimedPose") -> "TimedPose":
        """Chains two links. The chain is as stale as the staler of them."""
        staler = max(self, inner, key=lambda link: abs(link.age))
        return TimedPose(self.pose @ inner.pose, staler.age, staler.silence)

    def inverse(self) -> "TimedPose":
        return TimedPose(self.pose.inverse(), self.age, self.silence)


@dataclass(frozen=True)
class _Entry:
    stamp: int
    received_at: int
    pose: Pose
    fault: str = ""
    """Why the message held no pose, in which case `pose` means nothing."""


class PoseHistory:
    """Times are in nanoseconds. A `stamp` is on the sender's clock, and is 0 if the sender set none."""

    def __init__(self, name: str, most: int | None = None) -> None:
        """`name` says in an error where the poses come from. A live source has a bound, `most`, on their number."""
        self._name = name
        self._most = most
        self._by_stamp: list[_Entry] = []
        self._by_arrival: list[_Entry] = []

    def add(self, stamp: int, received_at: int, numbers: np.ndarray) -> None:
        """Adds the next message, whose seven numbers are a position and a quaternion, x first."""
        if self._most and self._by_stamp and time_went_back(stamp, self._by_stamp[-1].stamp):
            self._by_stamp.clear()
        try:
            entry = _Entry(stamp, received_at, Pose.from_numbers(numbers))
        except InputError as error:  # Visual odometry sends such poses while it is lost.
            entry = _Entry(stamp, received_at, Pose(), str(error))
        else:
            insort(self._by_stamp, entry, key=_STAMP)
        self._by_arrival.append(entry)
        if self._most:
            del self._by_stamp[: -self._most]
            del self._by_arrival[: -self._most]

    def last(self) -> TimedPose | None:
        """Returns the latest valid pose. That of a static link holds at all times."""
        return TimedPose(self._by_stamp[-1].pose) if self._by_stamp else None

    def at(self, stamp: int, now: int) -> TimedPose | None:
        """Returns the pose at a cloud's stamp, or the nearest one. `now` is on the clock of `received_at`.

        Where stamps tell nothing, it is the newest pose. Raises InputError while the source sends invalid poses.
        """
        if not self._by_arrival:
            return None
        received = bisect_right(self._by_arrival, now, key=_RECEIVED_AT)
        newest = self._by_arrival[max(received - 1, 0)]
        silence = (now - newest.received_at) / 1e9
        if stamp == 0 or newest.stamp == 0:
            found = TimedPose(newest.pose, unstamped_age(silence), silence)
        elif stamp == newest.stamp:
            found = TimedPose(newest.pose)
        elif exact := self._interpolated(stamp):
            return TimedPose(exact)
        else:
            nearest = min(self._around(stamp), key=lambda entry: abs(entry.stamp - stamp), default=newest)
            found = TimedPose(nearest.pose, (stamp - nearest.stamp) / 1e9, silence)
        if newest.fault:
            raise invalid_pose_error(self._name, newest.fault)
        return found

    def _around(self, stamp: int) -> list[_Entry]:
        """Returns the last entry up to the stamp and the first after it, if they exist."""
        after = bisect_right(self._by_stamp, stamp, key=_STAMP)
        return self._by_stamp[max(after - 1, 0) : after + 1]

    def _interpolated(self, stamp: int) -> Pose | None:
        around = self._around(stamp)
        if len(around) < 2 or around[1].stamp - around[0].stamp > _WIDEST_GAP:
            return None
        before, after = around
        share = (stamp - before.stamp) / (after.stamp - before.stamp)
        return before.pose @ (before.pose.inverse() @ after.pose).scaled(share)
