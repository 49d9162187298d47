"""Score a model on labelled scenes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import numpy as np
import torch

from ros2_oneformer3d import InputError, Result, Segmenter
from ros2_oneformer3d.classes import NO_LABEL
from ros2_oneformer3d.errors import naming
from ros2_oneformer3d.geometry.camera_view import CameraView
from ros2_oneformer3d.io.cloud import readings
from ros2_oneformer3d.model.config import ModelConfig

from .metrics.authors import authors_panoptic
from .metrics.boxes import BoxMatches, bounds_by
from .metrics.instances import InstanceMatches
from .metrics.overlaps import Overlaps
from .metrics.panoptic import PanopticQuality
from .metrics.semantic import SemanticIoU
from .scenes import Scene, load_scene

_AP_THRESHOLDS = np.arange(0.5, 0.95, 0.05).tolist()


@dataclass(frozen=True)
class Protocol:
    as_authors: bool = False
    """Their panoptic assembly, their means over absent classes, and precision and recall at the best F1."""
    ignored_classes: Sequence[str] = ()
    uses_colour: bool = True
    uses_given_superpoints: bool = True
    label_names: Sequence[str] = ()
    """What the labels mean in files that name no classes, if not the model's own classes."""


class Evaluation:
    def __init__(self, config: ModelConfig, protocol: Protocol) -> None:
        self.config, self._as_authors, classes = config, protocol.as_authors, len(config.classes)
        if unknown := set(protocol.ignored_classes) - set(config.class_names):
            raise InputError(f"the model has no class {unknown.pop()!r} to ignore")
        self._ignored = [config.class_names.index(name) for name in protocol.ignored_classes]
        self.semantic, self.panoptic = SemanticIoU(classes), PanopticQuality(classes, config.things)
        self.proposals = InstanceMatches(classes, [*_AP_THRESHOLDS, 0.25], excuses_class_0=protocol.as_authors)
        self.shown = InstanceMatches(classes, [0.25, 0.5], least_predicted_points=1)
        self.boxes = BoxMatches(classes, [0.25, 0.5])

    def add(self, scene: Scene, result: Result) -> None:
        config, tokens, proposals = self.config, result.tokens, result.proposals
        scene = replace(scene, label=np.where(np.isin(scene.label, self._ignored), NO_LABEL, scene.label))
        things = truth = Overlaps.of(scene, config.things, result.point_token, len(tokens.label))
        if config.decoder.stuff_has_instances:
            truth = Overlaps.of(scene, config.instance_classes, result.point_token, len(tokens.label))
        self.semantic.add(truth, tokens.semantic)
        self.panoptic.add(
            things, *(authors_panoptic(result, config) if self._as_authors else (tokens.label, tokens.instance))
        )
        self.proposals.add(truth, proposals.masks, proposals.labels, proposals.scores)

        found = result.instances
        masks = tokens.instance == np.arange(1, len(found) + 1)[:, None]
        self.shown.add(
            things, masks, np.array([item.label for item in found], int), np.array([item.score for item in found])
        )

        xyz = scene.xyz if scene.alignment is None else scene.xyz @ scene.alignment[:3, :3].T
        of_tokens = bounds_by(xyz, result.point_token, len(tokens.label))
        boxes = np.array([(of_tokens[mask, 0].min(0), of_tokens[mask, 1].max(0)) for mask in proposals.masks]).reshape(
            -1, 2, 3
        )
        true_boxes = bounds_by(xyz, truth.point_segment, len(truth.label))[truth.is_object]
        self.boxes.add(true_boxes, truth.label[truth.is_object], boxes, proposals.labels, proposals.scores)

    def table(self) -> dict[str, dict[str, float]]:
        """For each measure, the percentage of each class that it applies to."""
        as_authors, proposals = self._as_authors, self.proposals
        at_25 = self.shown.precision_and_recall(0.25)
        at_50 = (proposals if as_authors else self.shown).precision_and_recall(0.5, at_best_f1=as_authors)
        quality = self.panoptic.per_class()
        measures = {
            "IoU": self.semantic.per_class(counts_false_alarms=as_authors),
            "PQ": np.nan_to_num(quality) if as_authors else quality,
            "AP": np.mean([proposals.average_precision(threshold) for threshold in _AP_THRESHOLDS], 0),
            "AP50": proposals.average_precision(0.5),
            "AP25": proposals.average_precision(0.25),
            "box50": self.boxes.average_precision(0.5),
            "box25": self.boxes.average_precision(0.25),
            **dict(zip(("P50", "R50", "P25", "R25"), (*at_50, *at_25), strict=True)),
        }
        if self.config.decoder.semantic == "none":
            del measures["IoU"], measures["PQ"]
        names = self.config.class_names
        return {
            measure: {
                names[index]: 100 * float(values[index])
                for index in np.flatnonzero(np.isfinite(values))
                if index not in self._ignored
            }
            for measure, values in measures.items()
        }

    def means(self, table: dict[str, dict[str, float]] | None = None) -> dict[str, float]:
        table = dict(self.table() if table is None else table)
        for part, is_thing in (("PQ things", True), ("PQ stuff", False)):
            table[part] = {
                c.name: table["PQ"][c.name]
                for c in self.config.classes
                if c.is_thing == is_thing and c.name in table.get("PQ", ())
            }
        return {measure: fmean(values.values()) for measure, values in table.items() if values}


def predictions(
    segmenter: Segmenter, paths: Iterable[Path], protocol: Protocol
) -> Iterator[tuple[Path, Scene, Result]]:
    """The model sees each scene whole, with its `up` and `viewpoint` if it has them, but nothing of its labels."""
    config = segmenter.config
    for path in paths:
        scene = load_scene(path, config.class_names, config.things, protocol.label_names)
        rgb, up = scene.rgb if protocol.uses_colour else None, "auto" if scene.up is None else scene.up
        superpoints = (
            scene.superpoints if protocol.uses_given_superpoints and config.input.pooling == "superpoints" else None
        )
        with naming(path):
            result = segmenter.segment(
                scene.xyz,
                rgb,
                up,
                scene.viewpoint,
                superpoints,
                within=readings(scene.viewpoint),
                view=_stored_view(scene, protocol),
            )
        yield path, scene, result


def _stored_view(scene: Scene, protocol: Protocol) -> CameraView | None:
    """A prepared frame is thinned, so its image could not be rebuilt from its points."""
    if scene.pixels is None:
        return None
    image = torch.from_numpy(scene.image) if scene.image is not None and protocol.uses_colour else None
    return CameraView(torch.from_numpy(scene.pixels).float(), image)


def evaluate(segmenter: Segmenter, paths: Iterable[Path], protocol: Protocol | None = None) -> Evaluation:
    protocol = protocol or Protocol()
    evaluation = Evaluation(segmenter.config, protocol)
    for _, scene, result in predictions(segmenter, paths, protocol):
        evaluation.add(scene, result)
    return evaluation
