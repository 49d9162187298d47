# Every parameter, at its default: see docs/node.md. Copy this file, and pass it as params_file:=PATH.
# A list may be written as [a, b] or as "a, b"; an empty one only as "".
/**:
  ros__parameters:
    # These are read at start-up.
    model: robot           # or scannet, scannet200, s3dis, or the path of a checkpoint
    device: auto           # the GPU if torch sees one; or cpu, cuda, cuda:N
    engine: auto           # of sparse convolution; or numba, triton, spconv, torch
    image_encoder: ""      # a folder that holds it; empty to download it once
    threads: 0             # the most CPU threads; 0 is one for each core
    autostart: true        # false leaves the node to a lifecycle manager
    cameras: ""            # several cameras, as [front=/a/points, back=/b/points]
    pose_topic: ""         # Odometry or PoseStamped, in place of TF
    map_voxels: 1000000

    # These may change while the node runs.
    world_frame: odom      # the map's frame; "" for no map
    pose_frame: ""         # the frame that pose_topic and mounts refer to, if no message says
    mounts: ""             # without TF, on the robot's base: ["FRAME=x y z roll pitch yaw"]
    pose_tolerance: 0.1    # seconds
    up: auto               # with no pose: auto, an axis such as "-y", or a vector
    check_axes: true
    min_score: model       # 0 to 1, or the model's own
    classes: ""            # only such objects are reported, as [chair, table]
    filter_classes: floor  # for ~/filtered
    filter_mode: remove    # or keep
    min_range: 0.05        # metres; nearer points, such as the zeros of empty pixels, get no label
    max_range: 10.0
    max_rate: 0.0          # frames a second from each camera; 0 for no limit
    max_points: 10000000
    reliability: auto      # or reliable, best_effort
    marker_lifetime: 2.0   # seconds; keep it longer than the time between frames
    map_file: ~/.ros/oneformer3d/map.npz
