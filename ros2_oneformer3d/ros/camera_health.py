"""One camera's condition, for /diagnostics and the log."""

import time

from diagnostic_msgs.msg import DiagnosticStatus

from ..scene.problems import Cause, Problem
from ..scene.stream import TrackedFrame
from .health import Finding, Record, Report, Warnings
from .subscription import CameraSubscription

_SECONDS_OF_SILENCE = 5.0
_SECONDS_TO_HANG = 30.0
_SECONDS_WITHOUT_POSE = 2.0
"""TF needs a moment after the start, and one late pose is no fault."""
_SECONDS_AFTER_JUMP = 30.0
"""A jump is over at once, so it stays in the diagnostics for long enough to be seen."""
_LEAST_LOST = 5
LOST_IN_TRANSPORT = "lost in transport"
SUPERSEDED = "superseded"


class CameraHealth:
    """The worker's thread notes what happens to frames, and the executor's reports it."""

    def __init__(self, camera: str, warn: Warnings) -> None:
        self.record = Record()
        self._camera = camera
        self._warn = warn
        self._busy_since: float | None = None
        self._up_source = ""
        self._pose_problem: Problem | None = None
        self._logged_cause: Cause | None = None
        self._jump: Problem | None = None
        self._jumped_at = 0.0
        self._jumps = 0
        self.restart()

    def restart(self) -> None:
        self._heard_at = time.monotonic()
        self._posed_at: float | None = None
        self._fault = ""
        self._is_sensor = True
        """A map is sent only when it changes, so its silence is no fault."""

    def note_input(self) -> None:
        self._heard_at = time.monotonic()
        self.record.note("input")

    def note_start(self) -> None:
        self._busy_since = time.monotonic()

    def note_end(self, fault: str) -> None:
        """`fault` says why the cloud gave no labels, or is empty."""
        self._busy_since = None
        self._fault = fault
        if fault:
            self._warn(fault, self._camera)

    def note_frame(self, frame: TrackedFrame) -> None:
        self._is_sensor = frame.is_from_sensor
        self._pose_problem = frame.fix.problem
        if not frame.fix.problem or self._posed_at is None:
            self._posed_at = time.monotonic()
        if frame.up_source != self._up_source:
            self._up_source = frame.up_source
            self._warn(f"up comes from {frame.up_source}", self._camera, is_fault=False)
        if frame.jump:
            self._jumps += 1
        if frame.jump and frame.jump.cause is Cause.POSE_JUMP:  # If the map is on hold, it reports that itself.
            self._jump = frame.jump
            self._jumped_at = time.monotonic()
            self._warn(frame.jump.text, self._camera)

    def report(self, subscription: CameraSubscription) -> Report:
        """Returns what is wrong, with the figures, and logs what is new."""
        findings = [self._input_finding(subscription), self._pose_finding(), self._jump_finding()]
        values = {
            "topic": subscription.name,
            "up from": self._up_source,
            "pose": self._pose_problem.text if self._pose_problem else "known",
            "pose jumps": str(self._jumps),
        }
        activity = "segmenting" if self.record.recent("output") else "waiting for a cloud"
        return Report(list(filter(None, findings)), values | self.record.figures(), activity)

    def _input_finding(self, subscription: CameraSubscription) -> Finding | None:
        now = time.monotonic()
        busy_since = self._busy_since
        if busy_since and now - busy_since > _SECONDS_TO_HANG:
            finding = Finding(DiagnosticStatus.ERROR, f"one cloud has taken {now - busy_since:.0f} s: is the GPU hung?")
        elif now - self._heard_at > _SECONDS_OF_SILENCE and self._is_sensor:
            finding = Finding(DiagnosticStatus.ERROR, subscription.why_silent())
        elif self._fault:
            return Finding(DiagnosticStatus.ERROR, self._fault)  # It was logged when it happened.
        elif self._is_lossy():
            finding = Finding(DiagnosticStatus.WARN, subscription.why_lossy())
        else:
            return None
        self._warn(finding.text, self._camera)
        return finding

    def _is_lossy(self) -> bool:
        lost = sum(self.record.recent(LOST_IN_TRANSPORT))
        received = len(self.record.recent("input"))
        # While the worker is the bottleneck, more clouds would not help.
        return lost > max(received, _LEAST_LOST) and not self.record.recent(SUPERSEDED)

    def _pose_finding(self) -> Finding | None:
        problem = self._pose_problem
        if problem is None or problem.cause is Cause.NO_WORLD_FRAME:
            self._logged_cause = None
            return None
        if self._posed_at is None or time.monotonic() - self._posed_at < _SECONDS_WITHOUT_POSE:
            return None
        text = f"no map is made, and ids last only while in view: {problem.text}"
        if problem.cause is not self._logged_cause:  # A robot without odometry works as it should, so once will do.
            self._logged_cause = problem.cause
            self._warn(text, self._camera)
        return Finding(DiagnosticStatus.WARN, text)

    def _jump_finding(self) -> Finding | None:
        if self._jump is None or time.monotonic() - self._jumped_at > _SECONDS_AFTER_JUMP:
            return None
        return Finding(DiagnosticStatus.WARN, self._jump.text)
