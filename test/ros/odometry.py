"""A robot that sends the node its odometry and its camera's clouds."""

import numpy as np
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from ros2_oneformer3d.geometry.pose import Pose
from ros2_oneformer3d.io.pointcloud2 import columns

ORIGIN = Pose()


def pose_message(kind, rotation, position, frame="odom"):
    message = kind(header=Header(frame_id=frame))
    pose = message.pose.pose if kind is Odometry else message.pose
    pose.position.x, pose.position.y, pose.position.z = map(float, position)
    turn = pose.orientation
    turn.x, turn.y, turn.z, turn.w = Rotation.from_matrix(rotation).as_quat().tolist()
    return message


class Robot:
    """Its node must have `pose_topic:=odom`. Its clock advances by `period` with each cloud."""

    def __init__(self, rig):
        self.rig = rig
        self.probe = rig.probe
        self.probe.connect()
        self.odometry = self.probe.node.create_publisher(Odometry, "odom", 9)
        assert self.probe.spin(60, self.odometry.get_subscription_count)
        self.seconds = 1000.0
        self.start_anew()

    def start_anew(self):
        self.period = 0.2
        self.frame = "odom"
        self.body = "base_link"
        self.seconds += 100
        self.tell(ORIGIN, self.seconds)
        self.seconds += 100
        assert self.rig.set("mounts", "").successful
        assert self.rig.call(Trigger, "reset_map").success

    def mount(self, pose):
        numbers = [*pose.position, *Rotation.from_matrix(pose.rotation).as_euler("xyz")]
        assert self.rig.set("mounts", [f"camera={' '.join(map(str, numbers))}"]).successful

    def tell(self, pose, seconds):
        message = pose_message(Odometry, pose.rotation, pose.position, self.frame)
        message.header.stamp = Time(seconds=seconds).to_msg()
        message.child_frame_id = self.body
        self.odometry.publish(message)
        # The node reads one message of each topic in turn, so it has the pose once it has answered twice.
        for _ in range(2):
            assert self.rig.set("max_rate", 0).successful

    def see(self, cloud, pose=ORIGIN, times=1, seconds=None, output="cloud"):
        """Sends the pose, if any, and the cloud, and returns the points of an output."""
        answers = self.rig.listen(output, PointCloud2)
        message = self.probe.message(cloud)
        for _ in range(times):
            self.seconds += self.period
            stamp = self.seconds if seconds is None else seconds
            if pose:
                self.tell(pose, stamp)
            message.header.stamp = Time(seconds=stamp).to_msg()
            answers.clear()
            self.probe.camera.publish(message)
            assert self.probe.spin(60, lambda: answers and answers[-1].header == message.header), self.rig.log
        return columns(answers[-1])

    def first_message(self, topic, kind):
        """What a new reader of a latched topic gets first. The node has seen it leave when this returns."""
        node = self.probe.node
        heard = []
        latched = QoSProfile(depth=9, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        reader = node.create_subscription(kind, f"oneformer3d/{topic}", heard.append, latched)
        name = reader.topic_name

        def publishers():
            return [info.endpoint_gid for info in node.get_publishers_info_by_topic(name)]

        assert self.probe.spin(30, lambda: heard and len(publishers()) == 1)
        (served_by,) = publishers()
        node.destroy_subscription(reader)
        assert self.probe.spin(30, lambda: served_by not in publishers())
        return heard[0]


def positions(points):
    return np.column_stack([points[axis] for axis in "xyz"])
