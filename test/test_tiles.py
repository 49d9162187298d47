import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ros2_oneformer3d.inference import tiles
from ros2_oneformer3d.result import Instance, Result, TokenLabels


def perfect(owner):
    """What a faultless model gives for points with these owners, each point a token."""
    numbers = np.union1d(owner, [0])
    instance, zeros = np.searchsorted(numbers, owner), np.zeros(len(owner), int)
    tokens = TokenLabels.of(zeros, instance, zeros, zeros, np.ones((len(owner), 2)))
    found = [Instance(number, 1, "", 0.9, 0, None) for number in range(1, len(numbers))]
    return Result((), found, None, tokens, np.arange(len(owner)), None, None, None, None, {})


@given(st.integers(0, 999), st.booleans())
def test_objects_come_out_whole_and_apart_wherever_the_cuts_fall(seed, is_blind_to_rims):
    random, cells = np.random.default_rng(seed), np.indices((60, 50, 1)).reshape(3, -1).T
    size = random.integers(2, 5 if is_blind_to_rims else 40, 2)  # Some span several tiles, and all touch others.
    owner = np.unique((cells[:, :2] + random.integers(0, 9, 2)) // size @ (99, 1), return_inverse=True)[1] + 1
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiles, "_CORE_VOXELS", 300)
        parts = list(tiles.split(cells, np.arange(len(cells)), 0.25))
    assert len(parts) > 8
    assert sorted(np.concatenate([tile.points[tile.is_core] for tile in parts])) == list(range(len(cells)))

    def seen(tile):
        in_core = np.bincount(owner[tile.points], tile.is_core) / np.bincount(owner)[
            : owner[tile.points].max() + 1
        ].clip(1)
        is_missed = is_blind_to_rims & (in_core > 0) & (in_core < 0.15)
        return np.where(is_missed[owner[tile.points]], 0, owner[tile.points])

    tokens, token = tiles.join(((tile, perfect(seen(tile))) for tile in parts), len(cells))
    instance = tokens.instance[token]
    assert instance.all()
    assert len(set(zip(owner, instance, strict=True))) == owner.max() == instance.max()


def test_a_frame_in_tiles_is_labelled_about_as_well_as_whole(segmenter, truth, monkeypatch):
    whole = segmenter.segment(truth.xyz, truth.rgb, "z")
    monkeypatch.setattr(tiles, "TILE_ABOVE", 3000)
    monkeypatch.setattr(tiles, "_CORE_VOXELS", 3000)
    tiled = segmenter.segment(truth.xyz, truth.rgb, "z")
    valid = whole.label != 65535
    assert len(tiled.tokens.label) > 1.3 * len(whole.tokens.label)
    assert np.array_equal(tiled.label != 65535, valid)
    assert np.mean((tiled.label == truth.label)[valid]) > np.mean((whole.label == truth.label)[valid]) - 0.05
    assert [item.id for item in tiled.instances] == list(range(1, tiled.instance.max() + 1))
    assert np.all(np.diff(tiled.proposals.scores) <= 0)
    for item, mask in zip(tiled.instances, tiled.proposals.masks, strict=True):
        members = tiled.instance == item.id
        assert np.array_equal(mask[tiled.point_token], members)
        assert (members.sum(), set(tiled.label[members])) == (item.point_count, {item.label})
        assert np.all(np.abs((truth.xyz[members] - item.box.center) @ item.box.rotation) < item.box.size / 2 + 0.1)
