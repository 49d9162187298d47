"""The node's start-up, and what a 1280x720 frame costs beside segmenting it: `python benchmarks/node_overheads.py`."""

import time

from ros2_oneformer3d.tuning import tune_process


def main() -> None:
    tune_process()
    import numpy as np
    from sensor_msgs.msg import PointCloud2

    from ros2_oneformer3d import Segmenter
    from ros2_oneformer3d.geometry.points import Points
    from ros2_oneformer3d.io.clip import HEIGHT, WIDTH, demo_clip
    from ros2_oneformer3d.io.cloud import Cloud
    from ros2_oneformer3d.io.messages import Messages
    from ros2_oneformer3d.io.pointcloud2 import decode
    from ros2_oneformer3d.ros import kit, sandbox
    from ros2_oneformer3d.ros.probe import probing

    sandbox.go_private()
    small, segmenter = demo_clip()[0], Segmenter.load("robot", "cpu")
    pixels = np.arange(HEIGHT * WIDTH).reshape(HEIGHT, WIDTH).repeat(3, 0).repeat(4, 1).ravel()
    large = Cloud(small.xyz[pixels], small.rgb[pixels], 3 * HEIGHT)
    began = time.perf_counter()
    with sandbox.running(sandbox.node_command("/")) as node, probing(node) as probe:
        message = probe.message(small)
        while not probe.has_answered(message.header) and not probe.latest:
            probe.ask(message, 0.1)
        print(f"process start to first result: {time.perf_counter() - began:.1f} s")
        probe.spin(2)
        print(f"1280x720, round trip: {1000 * np.median(probe.round_trips(large, 20)):.0f} ms")

        message, result, laps = probe.message(large), segmenter.segment(large.xyz, large.rgb), []
        publisher = probe.node.create_publisher(PointCloud2, "labelled", 1)
        make = Messages(kit.ReusingKit(), message.header)
        for _ in range(30):
            times = [time.perf_counter()]
            cloud = decode(message)
            Points.valid_among(cloud.xyz, cloud.rgb, segmenter.device, within=(0.05, 10))
            times.append(time.perf_counter())
            labelled = make.of_frame("cloud", cloud, result, (), 0)
            times.append(time.perf_counter())
            publisher.publish(labelled)
            laps.append(np.diff([*times, time.perf_counter()]))
        print("decode {:.1f} ms, build ~/cloud {:.1f} ms, rclpy's publish {:.1f} ms".format(*1000 * np.median(laps, 0)))


if __name__ == "__main__":
    main()
