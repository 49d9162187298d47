"""Two 30 Hz cameras with faults mixed in, against the real node: `python benchmarks/soak.py MINUTES`."""

import itertools
import re
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point, Quaternion
from nav_msgs.msg import Odometry
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from oneformer3d_training.simulator.tour import tour
from ros2_oneformer3d.io.cloud import Cloud
from ros2_oneformer3d.ros import sandbox
from ros2_oneformer3d.ros.probe import Probe, probing

RATE, FRAMES, SEED, CAMERAS = 30, 120, 4_000_001, ("front", "back")
WARM_UP_SHARE = 1 / 6


def faulty_clouds(probe: Probe, good: Cloud) -> list[PointCloud2]:
    strayed = good.xyz.copy()
    strayed[::999] = 1e9
    clouds = [np.zeros((0, 3)), np.full((99, 3), np.nan), np.ones((1, 3)), strayed, 1000 * good.xyz, good.xyz, good.xyz]
    messages = [probe.message(Cloud(xyz)) for xyz in clouds]
    messages[-1].data, messages[-2].fields = messages[-1].data[:1000], []
    return messages


def main(minutes: float) -> None:
    sandbox.go_private()
    views = [(pose, Cloud(seen.xyz, seen.rgb, 240)) for pose, seen in tour(SEED, FRAMES)]
    command = sandbox.node_command(cameras=list(CAMERAS), pose_topic="odom", mounts=["camera=0 0 0 0 0 0"])
    with sandbox.running(command) as process, probing(process, outputs=()) as probe:
        node, ages, work, memory = probe.node, defaultdict(list), [], []

        def note_age(camera: str, message: MarkerArray) -> None:
            stamp = message.markers[0].header.stamp
            ages[camera].append(time.time() - stamp.sec - stamp.nanosec / 1e9)

        def note_work(message: DiagnosticArray) -> None:
            for status in message.status:
                work.append(sum(float(one.value) for one in status.values if re.fullmatch(r"\w+ \(ms\)", one.key)))

        for name in CAMERAS:
            node.create_subscription(MarkerArray, f"oneformer3d/{name}/markers", partial(note_age, name), 9)
            node.create_subscription(PointCloud2, f"oneformer3d/{name}/cloud", lambda _: None, 1)
        node.create_subscription(PointCloud2, "oneformer3d/map", lambda _: None, 1)
        node.create_subscription(DiagnosticArray, "/diagnostics", note_work, 9)
        cameras = {name: node.create_publisher(PointCloud2, f"{name}/points", 1) for name in CAMERAS}
        odometry, faults = (
            node.create_publisher(Odometry, "odom", 9),
            itertools.cycle(faulty_clouds(probe, views[0][1])),
        )
        clouds, random = [probe.message(cloud) for _, cloud in views], np.random.default_rng(0)
        probe.spin(60, cameras["back"].get_subscription_count)
        began = time.monotonic()
        for tick in range(round(minutes * 60 * RATE)):
            index = abs(tick // 6 % (2 * FRAMES - 2) - FRAMES + 1)  # to and fro
            pose, report = views[index][0], Odometry()
            report.header.frame_id, report.header.stamp = "odom", node.get_clock().now().to_msg()
            report.pose.pose.position = Point(**dict(zip("xyz", pose.position.tolist(), strict=True)))
            turn = Rotation.from_matrix(pose.rotation).as_quat().tolist()
            report.pose.pose.orientation = Quaternion(**dict(zip("xyzw", turn, strict=True)))
            second = tick // RATE % 120
            if not 30 <= second < 34:  # Odometry drops out.
                odometry.publish(report)
            if tick % (120 * RATE) == 68 * RATE:  # The camera restarts, after stalling.
                node.destroy_publisher(cameras["back"])
                cameras["back"] = node.create_publisher(PointCloud2, "back/points", 1)
            for name, camera in cameras.items():
                message = next(faults) if random.random() < 0.02 else clouds[index]
                message.header.stamp = report.header.stamp
                if name == "front" or not 60 <= second < 68:
                    camera.publish(message)
            if tick % RATE == 0:
                memory.append(int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]))
            probe.spin(max(began + (tick + 1) / RATE - time.monotonic(), 0.002))
        rate = (tick + 1) / (time.monotonic() - began)
    by_minute = [np.median(part) * 1024 / 1e6 for part in np.array_split(memory, max(round(minutes), 6))]
    settled = by_minute[round(WARM_UP_SHARE * len(by_minute)) :]
    print(f"input {rate:.1f} Hz; exit status {process.returncode}")
    print(f"resident MB after warm-up: {settled[0]:.0f} first, {settled[-1]:.0f} last, {max(settled):.0f} most")
    print("a frame's work in ms: median {:.0f}, p99 {:.0f}".format(*np.percentile([w for w in work if w], [50, 99])))
    for name, seconds in ages.items():
        median, p99, most = 1000 * np.percentile(seconds[round(WARM_UP_SHARE * len(seconds)) :], [50, 99, 100])
        print(f"{name}: {len(seconds)} frames; output age in ms: median {median:.0f}, p99 {p99:.0f}, most {most:.0f}")


if __name__ == "__main__":
    main(float(sys.argv[1]))
