"""The configurations of the three checkpoints that OneFormer3D's authors released."""

from ..classes import load_classes
from .config import BackboneConfig, DecoderConfig, InputConfig, ModelConfig, OutputConfig, QueryConfig

_UNET = BackboneConfig(widths=(32, 64, 96, 128, 160), blocks=2, context_level=0, norm_momentum=0.1, drops_odd_edge=True)
_DECODER = DecoderConfig(
    width=256,
    layers=6,
    heads=8,
    feed_forward_width=1024,
    semantic="linear",
    quality="none",
    centre_votes=False,
    scales_masks=False,
)
_SCANNET = ModelConfig(
    classes=load_classes("scannet"),
    input=InputConfig(features="colour_position", voxel_size=0.02, max_voxels=2_000_000, pooling="superpoints"),
    backbone=_UNET,
    queries=QueryConfig(selection="all", count=16_000),
    decoder=_DECODER,
    output=OutputConfig(
        mask_threshold=0.4, nms="linear", min_points=100, min_score=0.5, min_object_area=0, proposal_votes=0
    ),
)

RELEASED = {
    "scannet": _SCANNET,
    "scannet200": _SCANNET.model_copy(
        update={
            "classes": load_classes("scannet200"),
            "input": _SCANNET.input.model_copy(update={"features": "colour"}),
            "backbone": BackboneConfig(kind="res16unet34c", context_level=0),
        }
    ),
    "s3dis": ModelConfig(
        classes=load_classes("s3dis"),
        input=InputConfig(features="colour_position", max_voxels=1_000_000, pooling="none"),
        backbone=_UNET.model_copy(update={"widths": (64, 128, 192, 256, 320)}),
        queries=QueryConfig(selection="learned", count=400),
        decoder=_DECODER.model_copy(
            update={"layers": 3, "semantic": "sigmoid_queries", "quality": "linear", "stuff_has_instances": True}
        ),
        output=OutputConfig(
            candidates=450,
            sharpness_threshold=0.01,
            mask_threshold=0.15,
            nms="linear",
            min_points=300,
            min_score=0.4,
            min_object_area=0,
            proposal_votes=0,
        ),
    ),
}
