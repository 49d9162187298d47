import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from ros2_oneformer3d.geometry.grid import pack, unpack
from ros2_oneformer3d.sparse.pyramid import Pyramid
from ros2_oneformer3d.sparse.tables import halve, neighbour_table
from ros2_oneformer3d.sparse.torch_engine import TorchLinks

SIDE = 8


def occupied(seed, density, device):
    """Sorted keys on both sides of zero, and their cells in a dense grid."""
    mask = torch.rand(SIDE, SIDE, SIDE, generator=torch.Generator().manual_seed(seed)) < density
    mask[1, 2, 3] = True
    cells = mask.nonzero().to(device)
    return pack(cells - SIDE // 2), cells


def dense(features, cells, side):
    grid = features.new_zeros(side, side, side, features.shape[1]).index_put(tuple(cells.T), features)
    return grid.permute(3, 0, 1, 2)[None]


@pytest.mark.parametrize("kind", ["within", "down", "up"])
@pytest.mark.parametrize(("seed", "density"), [(0, 0.0), (1, 0.05), (2, 0.4), (3, 1.0)])
def test_values_and_gradients_equal_dense_convolution(kind, seed, density, device):
    torch.manual_seed(seed)
    keys, fine = occupied(seed, density, device)
    coarse = unpack(halve(keys)[0]) + SIDE // 4
    pyramid = Pyramid.build(TorchLinks, keys, neighbour_table(keys), 2)
    pairs, sources, targets, edge = {
        "within": (pyramid.within[0], fine, fine, 3),
        "down": (pyramid.down[0], fine, coarse, 2),
        "up": (pyramid.down[0].transposed, coarse, fine, 2),
    }[kind]
    features = torch.randn(len(sources), 5, dtype=torch.float64, device=device, requires_grad=True)
    kernel = torch.randn(edge**3, 5, 7, dtype=torch.float64, device=device, requires_grad=True)
    cube = kernel.view(edge, edge, edge, 5, 7)
    if kind == "up":
        grid = functional.conv_transpose3d(dense(features, sources, SIDE // 2), cube.permute(3, 4, 0, 1, 2), stride=2)
    else:
        options = {"padding": 1} if kind == "within" else {"stride": 2}
        grid = functional.conv3d(dense(features, sources, SIDE), cube.permute(4, 3, 0, 1, 2), **options)
    expected = grid[0].permute(1, 2, 3, 0)[tuple(targets.T)]

    actual = pairs.convolve(features, kernel)

    torch.testing.assert_close(actual, expected)
    weights = torch.randn_like(expected)
    gradients = (torch.autograd.grad(output, [features, kernel], weights) for output in (actual, expected))
    torch.testing.assert_close(*gradients)


def test_only_neighbours_that_exist_become_pairs():
    keys = pack(torch.tensor([[0, 0, 0], [0, 0, 1], [5, 5, 5]]))
    assert sum(TorchLinks(neighbour_table(keys), 3).pairs.pairs_per_offset) == 3 + 2


@given(st.lists(st.tuples(*[st.integers(-(2**19), 2**19 - 1)] * 3), min_size=1, unique=True))
def test_keys_keep_cells_and_their_order(cells):
    assert unpack(pack(torch.tensor(cells)).sort().values).tolist() == [list(cell) for cell in sorted(cells)]
