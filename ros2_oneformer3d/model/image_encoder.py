"""The frozen image encoder: DINOv2's ViT-S/14 (Oquab et al., 2023), for inference only."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..geometry.camera_image import PATCH_SIZE
from .attention import split_heads

FEATURE_WIDTH = 384

_LAYERS = 12
_HEADS = 6
_NORM_EPSILON = 1e-6
_TRAINED_GRID = 37
"""The stored position embeddings are those of a square image with this many patches a side."""
_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


class TransformerBlock(nn.Module):
    """A pre-norm block. DINOv2's LayerScale factors are folded into the two output layers when it is loaded."""

    def __init__(self) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(FEATURE_WIDTH, _NORM_EPSILON)
        self.query_key_value = nn.Linear(FEATURE_WIDTH, 3 * FEATURE_WIDTH)
        self.attention_output = nn.Linear(FEATURE_WIDTH, FEATURE_WIDTH)
        self.mlp_norm = nn.LayerNorm(FEATURE_WIDTH, _NORM_EPSILON)
        self.mlp_hidden = nn.Linear(FEATURE_WIDTH, 4 * FEATURE_WIDTH)
        self.mlp_output = nn.Linear(4 * FEATURE_WIDTH, FEATURE_WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        projected = self.query_key_value(self.attention_norm(tokens))
        query, key, value = (split_heads(part, _HEADS) for part in projected.chunk(3, dim=2))
        mixed = functional.scaled_dot_product_attention(query, key, value)
        tokens = tokens + self.attention_output(mixed.transpose(1, 2).flatten(2))
        return tokens + self.mlp_output(functional.gelu(self.mlp_hidden(self.mlp_norm(tokens))))


class ImageEncoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.patch_embedding = nn.Linear(3 * PATCH_SIZE**2, FEATURE_WIDTH)
        self.class_token = nn.Parameter(torch.empty(1, 1, FEATURE_WIDTH))
        self.positions = nn.Parameter(torch.empty(1, FEATURE_WIDTH, _TRAINED_GRID, _TRAINED_GRID))
        self.blocks = nn.Sequential(*(TransformerBlock() for _ in range(_LAYERS)))
        self.norm = nn.LayerNorm(FEATURE_WIDTH, _NORM_EPSILON)
        self._resized_positions: dict[tuple[int, int], Tensor] = {}

    @classmethod
    def from_reference(cls, weights: dict[str, Tensor]) -> "ImageEncoder":
        """Build it from the weights of `facebook/dinov2-small`, under the names that transformers gives them."""
        positions = weights["embeddings.position_embeddings"]
        own = {
            "patch_embedding.weight": weights["embeddings.patch_embeddings.projection.weight"].flatten(1),
            "patch_embedding.bias": weights["embeddings.patch_embeddings.projection.bias"],
            "class_token": weights["embeddings.cls_token"] + positions[:, :1],
            "positions": positions[:, 1:].mT.unflatten(2, (_TRAINED_GRID, _TRAINED_GRID)),
            "norm.weight": weights["layernorm.weight"],
            "norm.bias": weights["layernorm.bias"],
        }
        for index in range(_LAYERS):
            for kind in ("weight", "bias"):
                block = _block_weights(weights, f"encoder.layer.{index}", kind)
                own |= {f"blocks.{index}.{name}.{kind}": value for name, value in block.items()}
        with torch.device("meta"):  # Random initial weights would only be thrown away.
            encoder = cls()
        encoder.load_state_dict(own, assign=True)
        return encoder.requires_grad_(False).eval()

    def forward(self, image: Tensor) -> Tensor:
        """Encode an (H, W, 3) uint8 image, whose sides are multiples of 14, as (H / 14, W / 14, 384) float32."""
        rows = image.shape[0] // PATCH_SIZE
        columns = image.shape[1] // PATCH_SIZE
        pixels = image / 255
        pixels = (pixels - pixels.new_tensor(_IMAGENET_MEAN)) / pixels.new_tensor(_IMAGENET_DEVIATION)
        patches = pixels.reshape(rows, PATCH_SIZE, columns, PATCH_SIZE, 3).permute(0, 2, 4, 1, 3)
        patches = patches.reshape(1, rows * columns, -1).to(self.class_token.dtype)
        tokens = self.patch_embedding(patches) + self._positions_for(rows, columns)
        tokens = self.blocks(torch.cat([self.class_token, tokens], 1))
        return self.norm(tokens[0, 1:]).float().unflatten(0, (rows, columns))

    def _positions_for(self, rows: int, columns: int) -> Tensor:
        if (rows, columns) not in self._resized_positions:
            resized = functional.interpolate(self.positions.float(), (rows, columns), mode="bicubic")
            self._resized_positions[rows, columns] = resized.flatten(2).mT.contiguous()
        return self._resized_positions[rows, columns].to(self.positions)


def _block_weights(weights: dict[str, Tensor], block: str, kind: str) -> dict[str, Tensor]:
    """One block's weights or biases, by the names of our layers."""

    def scaled(layer: str, layer_scale: str) -> Tensor:
        value = weights[f"{block}.{layer}.{kind}"]
        factors = weights[f"{block}.{layer_scale}.lambda1"]
        return value * (factors[:, None] if kind == "weight" else factors)

    projections = [weights[f"{block}.attention.attention.{name}.{kind}"] for name in ("query", "key", "value")]
    return {
        "attention_norm": weights[f"{block}.norm1.{kind}"],
        "query_key_value": torch.cat(projections),
        "attention_output": scaled("attention.output.dense", "layer_scale1"),
        "mlp_norm": weights[f"{block}.norm2.{kind}"],
        "mlp_hidden": weights[f"{block}.mlp.fc1.{kind}"],
        "mlp_output": scaled("mlp.fc2", "layer_scale2"),
    }
