"""Score a model on labelled scenes."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ros2_oneformer3d import Result, Segmenter
from ros2_oneformer3d.errors import naming
from ros2_oneformer3d.model.config import ModelConfig

from .metrics.instances import InstanceMatches
from .metrics.overlaps import Overlaps
from .metrics.panoptic import PanopticQuality
from .metrics.semantic import SemanticIoU
from .scenes import Scene, load_scene

_AP_THRESHOLDS = np.arange(0.5, 0.95, 0.05).tolist()


class Evaluation:
    def __init__(self, config: ModelConfig) -> None:
        self._config, classes = config, len(config.classes)
        self.semantic, self.panoptic = SemanticIoU(classes), PanopticQuality(classes, config.things)
        self.proposals = InstanceMatches(classes, [*_AP_THRESHOLDS, 0.25])
        self.shown = InstanceMatches(classes, [0.25], least_predicted_points=1)

    def add(self, scene: Scene, result: Result) -> None:
        tokens, found = result.tokens, result.instances
        truth = Overlaps.of(scene, self._config.things, result.point_token, len(tokens.label))
        self.semantic.add(truth, tokens.semantic)
        self.panoptic.add(truth, tokens.label, tokens.instance)
        self.proposals.add(truth, result.proposals.masks, result.proposals.labels, result.proposals.scores)
        masks = tokens.instance == np.arange(1, len(found) + 1)[:, None]
        self.shown.add(
            truth, masks, np.array([item.label for item in found], int), np.array([item.score for item in found])
        )

    def table(self) -> dict[str, dict[str, float]]:
        """For each measure, the percentage of each class that is present and that it applies to."""
        right, shown, objects = self.shown.counts(0.25)
        measures = {
            "IoU": self.semantic.per_class(),
            "AP": np.mean([self.proposals.average_precision(threshold) for threshold in _AP_THRESHOLDS], 0),
            "AP50": self.proposals.average_precision(0.5),
            "AP25": self.proposals.average_precision(0.25),
            "PQ": self.panoptic.per_class(),
            "precision": right / np.where((objects > 0) & (shown > 0), shown, np.nan),
            "recall": right / np.where(objects > 0, objects, np.nan),
        }
        return {
            measure: {
                name: 100 * value
                for name, value in zip(self._config.class_names, values.tolist(), strict=True)
                if not np.isnan(value)
            }
            for measure, values in measures.items()
        }


def evaluate(segmenter: Segmenter, paths: Iterable[Path], use_colour: bool = True) -> Evaluation:
    """The model sees each scene's points, and its `up` and `viewpoint` if it has them, but nothing of its labels."""
    evaluation = Evaluation(segmenter.config)
    for path in paths:
        scene = load_scene(path, segmenter.config.class_names)
        with naming(path):
            up = "auto" if scene.up is None else scene.up
            evaluation.add(scene, segmenter.segment(scene.xyz, scene.rgb if use_colour else None, up, scene.viewpoint))
    return evaluation
