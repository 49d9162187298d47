import numpy as np
import torch
import trimesh

from ros2_oneformer3d.geometry.superpoints import cloud_superpoints, mesh_superpoints


def purity(superpoints, truth):
    pairs, counts = np.unique([superpoints, truth], axis=1, return_counts=True)
    return sum(counts[pairs[0] == number].max() for number in np.unique(superpoints)) / len(truth)


def test_a_meshed_cube_splits_into_its_sides_despite_a_flat_face_and_a_lone_vertex():
    cube = trimesh.creation.box().subdivide().subdivide().subdivide().subdivide()
    superpoints = mesh_superpoints(np.vstack([cube.vertices, [9, 9, 9]]), np.vstack([cube.faces, [0, 0, 1]]))
    on_one_side = (np.abs(cube.vertices) > 0.49).sum(1) == 1
    side = np.round(cube.vertices[on_one_side] * 1.01) @ (1, 2, 4)
    assert purity(superpoints[:-1][on_one_side], side) == 1
    assert len(np.unique(superpoints[:-1][on_one_side])) == 6
    assert superpoints[-1] not in superpoints[:-1]


def test_a_frame_splits_along_its_objects(truth, device):
    scene = truth.thinned(0.01)
    xyz, rgb = (torch.from_numpy(array).float().to(device) for array in (scene.xyz, scene.rgb))
    superpoints = cloud_superpoints(xyz, rgb).cpu().numpy()
    assert len(np.unique(superpoints)) < 1000
    assert purity(superpoints, scene.instance.astype(int) * 100 + scene.label) > 0.93
