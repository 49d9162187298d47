"""A cloud as one camera's view: each point's place in the image, and the image itself."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from ..model.config import ModelConfig
from .camera import Camera
from .camera_image import brightened, image_shape, is_legible, rebuild_image


@dataclass(frozen=True)
class CameraView:
    pixels: Tensor
    """(N, 3) u and v, which run from -1 to 1 across the image, and the depth in metres."""
    image: Tensor | None = None
    """(H, W, 3) uint8 and upright. None for a frame with no colour, or too few points to make an image of."""
    camera: Camera | None = None
    """None for a prepared frame, whose flying pixels are gone already."""
    has_useless_colours: bool = False
    """Whether the frame is too dark or too bright, so that the network should not see its points' colours either."""

    @classmethod
    def of(
        cls, xyz: Tensor, rgb: Tensor | None, viewpoint: np.ndarray, up: np.ndarray, config: ModelConfig
    ) -> "CameraView | None":
        """None if the (N, 3) points are no camera's frame, or if the model has no use for one."""
        if not (config.image or config.input.finer_within or config.input.least_coverage):
            return None
        camera = Camera.fit(xyz, viewpoint, up)
        if camera is None:
            return None
        pixels = camera.project(xyz)
        if rgb is None or config.image is None:
            return cls(pixels, None, camera)
        image = rebuild_image(pixels, rgb, *image_shape(camera.extent, config.image.patches))
        if image is not None and not is_legible(image):
            return cls(pixels, None, camera, has_useless_colours=True)
        return cls(pixels, None if image is None else brightened(image), camera)
