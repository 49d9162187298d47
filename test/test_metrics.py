import numpy as np
import pytest

from oneformer3d_training.metrics.boxes import BoxMatches
from oneformer3d_training.metrics.instances import InstanceMatches
from oneformer3d_training.metrics.overlaps import Overlaps
from oneformer3d_training.metrics.panoptic import PanopticQuality
from oneformer3d_training.metrics.semantic import SemanticIoU
from oneformer3d_training.scenes import Scene

WALL, CHAIR, TABLE, NONE = 0, 1, 2, 65535


def truth(*tokens):
    """Each token is (class, object, points)."""
    label, instance, points = np.array(tokens).T
    token = np.repeat(np.arange(len(tokens)), points)
    scene = Scene(np.zeros((len(token), 3)), None, label[token], instance[token], ("wall", "chair", "table"))
    return Overlaps.of(scene, [CHAIR, TABLE], token, len(tokens))


def chair_ap(scene, *predictions, threshold=0.5):
    """Each prediction is (tokens, score)."""
    masks = np.array([np.isin(range(scene.points.shape[1]), tokens) for tokens, _ in predictions], bool)
    matches = InstanceMatches(3, [threshold])
    scores = np.array([score for _, score in predictions])
    matches.add(scene, masks.reshape(-1, scene.points.shape[1]), np.full(len(scores), CHAIR), scores)
    return matches.average_precision(threshold)[CHAIR]


ROOM = truth((CHAIR, 1, 200), (CHAIR, 2, 200), (TABLE, 3, 300), (WALL, 0, 500), (CHAIR, 4, 60), (NONE, 0, 150))


def test_ap_is_the_area_under_trapezoids():
    assert chair_ap(ROOM, ([0], 0.9), ([2], 0.8), ([1], 0.7)) == pytest.approx(0.791667, abs=1e-6)
    assert chair_ap(ROOM, ([0], 0.9), ([1], 0.7)) == 1
    assert chair_ap(ROOM) == 0


def test_ap_excuses_predictions_on_walls_small_objects_and_unlabelled_points():
    assert chair_ap(ROOM, ([3], 1), ([4], 1), ([4, 5], 1), ([0], 0.9), ([1], 0.7)) == 1


def test_ap_counts_a_duplicate_as_wrong_and_void_points_against_the_overlap():
    assert chair_ap(ROOM, ([0], 0.9), ([0], 0.8), ([1], 0.7)) == pytest.approx(0.791667, abs=1e-6)
    assert chair_ap(ROOM, ([0, 3], 0.9)) == 0
    assert chair_ap(ROOM, ([0, 3], 0.9), threshold=0.25) == 0.5


def test_iou_ignores_unlabelled_points_and_absent_classes():
    iou = SemanticIoU(4)
    iou.add(ROOM, np.array([CHAIR, TABLE, TABLE, 3, NONE, CHAIR]))
    np.testing.assert_allclose(iou.per_class(), [0, 200 / 460, 300 / 500, np.nan])


def test_panoptic_quality():
    quality = PanopticQuality(3, [CHAIR, TABLE])
    quality.add(ROOM, np.array([CHAIR, CHAIR, CHAIR, WALL, CHAIR, WALL]), np.array([1, 2, 3, 0, 1, 0]))
    np.testing.assert_allclose(quality.per_class(), [1, (200 / 260 + 1) / (2 + 0.5 + 0.5), 0])


def test_box_ap_is_the_area_under_the_envelope():
    def cubes(*starts):
        return np.array([[[x, 0, 0], [x + 1, 1, 1]] for x in starts], float)

    matches = BoxMatches(3, [0.25, 0.5])
    matches.add(
        cubes(0, 5, 9), np.full(3, CHAIR), cubes(0, 0.1, 5.5, 9), np.full(4, CHAIR), np.array([0.9, 0.8, 0.7, 0.6])
    )
    assert matches.average_precision(0.25)[CHAIR] == pytest.approx((1 + 0.75 + 0.75) / 3)
    assert matches.average_precision(0.5)[CHAIR] == pytest.approx((1 + 0.5) / 3)


def test_precision_and_recall_of_a_fixed_set_and_at_the_best_f1():
    matches = InstanceMatches(3, [0.5])
    matches.add(ROOM, np.eye(6, dtype=bool)[[0, 2, 2]], np.full(3, CHAIR), np.array([0.9, 0.8, 0.7]))
    assert [part[CHAIR] for part in matches.precision_and_recall(0.5)] == pytest.approx([1 / 3, 0.5])
    assert [part[CHAIR] for part in matches.precision_and_recall(0.5, at_best_f1=True)] == [1, 0.5]
