# Every parameter, at its default. Copy this file, and pass it as params_file:=PATH.
/**:
  ros__parameters:
    # These are read at start-up.
    model: robot          # or scannet, scannet200, s3dis, or the path of a checkpoint
    device: auto          # the GPU if torch sees one; or cpu, cuda, cuda:N
    threads: 0            # the most CPU threads; 0 is one for each core
    engine: auto          # of sparse convolution; or numba, triton, spconv, torch

    # Up comes from TF: this frame's z, or else base_link's. "" ignores TF.
    world_frame: odom
    # Without TF: auto finds up from the cloud's planes. Or an axis of the cloud's frame
    # such as "z" or "-y", or a vector such as [0.0, -0.9, -0.4].
    up: auto

    min_score: model      # objects that score lower are left out: 0 to 1, or the model's own
    min_range: 0.05       # metres; nearer points, such as the zeros of empty pixels, get no label
    max_range: 10.0       # metres; farther points get no label

    reliability: auto     # of the subscription: auto follows the camera; or reliable, best_effort
    marker_lifetime: 2.0  # seconds; keep it longer than the time between frames
