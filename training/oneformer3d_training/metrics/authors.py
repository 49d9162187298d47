"""The panoptic map as OneFormer3D's authors assemble it, which their published PQ depends on."""

import numpy as np

from ros2_oneformer3d import Result
from ros2_oneformer3d.model.config import ModelConfig


def authors_panoptic(result: Result, config: ModelConfig) -> tuple[np.ndarray, np.ndarray]:
    """Each token's class and object. Whatever is in no object is called stuff, even a ceiling or clutter."""
    proposals = result.proposals
    stuff = np.setdiff1d(range(len(config.classes)), config.things)
    label = stuff[result.tokens.probabilities[:, stuff].argmax(1)]
    instance = np.zeros(len(label), np.int64)
    offered = np.flatnonzero((proposals.scores > config.output.min_score) & np.isin(proposals.labels, config.things))
    # Their S3DIS code numbers objects from 0, which also means none, so it loses the weakest.
    for index in offered[:-1][::-1] if config.decoder.stuff_has_instances else offered[::-1]:
        instance[proposals.masks[index]] = index + 1
    sizes = np.bincount(instance, np.bincount(result.point_token, minlength=len(label)))
    instance[sizes[instance] <= config.output.min_points] = 0
    label[instance > 0] = proposals.labels[instance[instance > 0] - 1]
    return label, instance
