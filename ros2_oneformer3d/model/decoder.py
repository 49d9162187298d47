"""The query decoder. Its sequence holds denoising queries, then instance queries, then one query for each class."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..devices import in_full_precision
from .attention import MaskedLayer, mlp
from .config import ModelConfig
from .positional import Extent, PositionalLayer, PositionCoder
from .queries import InstanceQueries, Queries
from .selection import take

_LEAST_VISIBLE_LOGIT = {"masked": 0.0, "positional": math.log(0.1 / 0.9)}


@dataclass(frozen=True)
class Hints:
    """Noisy copies of true objects, from which denoising queries are made."""

    classes: Tensor  # (B, D) index into the instance classes
    centres: Tensor  # (B, D, 3)
    masks: Tensor  # (B, D, M) bool
    groups: Tensor  # (B, D) -1 for padding


@dataclass(frozen=True)
class Prediction:
    """What the heads make of the denoising and instance queries at one depth. All but the centres are logits."""

    classes: Tensor  # (B, Q, instance classes + 1), "no object" last
    quality: Tensor | None  # (B, Q) the mask's expected IoU
    masks: Tensor  # (B, Q, M)
    centres: Tensor | None  # (B, Q, 3)
    semantic: Tensor | None  # (B, K, M); from a linear head in training, (B, K, selected tokens)
    voxel_classes: Tensor | None = None  # (V, K) from shape and image together, outside training
    image_classes: Tensor | None = None  # (B, K, M) from the image alone, outside training

    def rows(self, queries: slice | Tensor) -> "Prediction":
        parts = {name: getattr(self, name) for name in ("classes", "quality", "masks", "centres")}
        return replace(self, **{name: part[:, queries] for name, part in parts.items() if part is not None})


@dataclass(frozen=True)
class Output:
    depths: list[Prediction]
    """In training, before the first masked layer and after each layer. Otherwise only the last."""
    queries: Queries
    tokens: Tensor  # (B, M, inputs) as the decoder got them
    positions: Tensor  # (B, M, 3)
    votes: Tensor | None  # (B, M, 3) where each token puts its object's centre
    shape_logits: Tensor | None = None  # (V, K) each voxel's class, from the backbone alone
    image_logits: Tensor | None = None  # (V, K) the same from the image alone; zero in a scene that has none


class Decoder(nn.Module):
    def __init__(self, inputs: int, model: ModelConfig) -> None:
        super().__init__()
        self.config = config = model.decoder
        width, self.is_positional, self._patterns = (
            config.width,
            config.attention == "positional",
            model.queries.patterns,
        )
        self.memory = nn.Sequential(nn.Linear(inputs, width), nn.LayerNorm(width), nn.ReLU())
        self.mask_features, self.instance_queries = mlp(inputs, width, width), InstanceQueries(inputs, model)
        self._class_queries = len(model.classes) if config.semantic.endswith("queries") else 0
        if self._class_queries:
            self.semantic_queries = nn.Parameter(torch.randn(self._class_queries, width))
        self.layers = nn.ModuleList(
            PositionalLayer(config, index == 0) if self.is_positional else MaskedLayer(config)
            for index in range(config.layers)
        )
        self.norm, self.class_head = nn.LayerNorm(width), mlp(width, width, len(model.instance_classes) + 1)
        if config.quality != "none":
            self.quality_head = mlp(width, width, 1)
        if config.semantic == "linear":
            self.semantic_head = nn.Linear(width, len(model.classes))
        if config.centre_votes:
            self.vote_head, self.falloff_head = mlp(inputs, width, 3), nn.Linear(width, 5)
        if self.is_positional:
            self.coder = PositionCoder(width)
        if config.denoising:
            self.hint_queries = nn.Embedding(len(model.instance_classes), width)

    def forward(
        self,
        tokens: Tensor,
        positions: Tensor,
        is_token: Tensor,
        has_padding: bool,
        hints: Hints | None = None,
        class_prior: Tensor | None = None,
    ) -> Output:
        """Decode (B, M, inputs) pooled features at (B, M, 3) positions.

        The (B, K, M) logits of `class_prior` guide the selection of queries, and add to the last semantic logits.
        """
        config, memory = self.config, self.memory(tokens)
        mask_features = self.mask_features(tokens) * (config.width**-0.25 if config.scales_masks else 1)
        per_class = self.semantic_queries.repeat(len(tokens), 1, 1) if self._class_queries else memory[:, :0]
        first_guess = self.norm(per_class) @ mask_features.mT
        if class_prior is not None and self._class_queries:
            first_guess = first_guess + class_prior
        chosen = self.instance_queries(tokens, memory, positions, is_token, first_guess)
        votes = positions + self.vote_head(tokens) if config.centre_votes else None
        queries, anchors = torch.cat([chosen.content, per_class], 1), chosen.anchors
        if votes is not None and chosen.tokens is not None:
            anchors = take(votes, chosen.tokens)
        if hints:
            queries = torch.cat([self.hint_queries(hints.classes), queries], 1)
            anchors = None if anchors is None else torch.cat([hints.centres, anchors], 1)
        visible_queries = self._visible_queries(chosen.is_real, hints) if hints or has_padding else None

        extent = Extent.of(positions, is_token)
        depths: list[Prediction] = []

        def predict(queries: Tensor, anchors: Tensor | None, is_last: bool) -> tuple[Tensor, Tensor | None]:
            """Before the last layer, inference needs only the masks."""
            instance, per_class = self.norm(queries).split(
                [queries.shape[1] - self._class_queries, self._class_queries], 1
            )
            masks = self._masks(instance, mask_features, anchors, votes)
            semantic = (per_class @ mask_features.mT).float() if self._class_queries else None
            if is_last or self.training:
                depths.append(self._prediction(instance, masks, semantic, anchors))
            return masks, semantic

        logits = None if self.is_positional else predict(queries, anchors, False)
        for index, layer in enumerate(self.layers):
            inside = self._inside(*logits) if logits else is_token[:, None].repeat(1, queries.shape[1], 1)
            if hints and index == 0:
                inside[:, : hints.masks.shape[1]] = hints.masks
            inside &= is_token[:, None]
            # A query attends to its own mask, or to everything if that is empty.
            visible = inside | ((inside.view(torch.uint8).amax(2, keepdim=True) == 0) & is_token[:, None])
            codes = [self.coder(anchors, positions, extent)] if self.is_positional else []
            queries = layer(queries, memory, visible, visible_queries, *codes)
            logits = predict(queries, anchors, layer is self.layers[-1])
            if self.is_positional and anchors is not None and layer is not self.layers[-1]:
                anchors = anchors.detach() + self.coder.step(self.norm(queries))
        if config.semantic == "linear":
            own = queries[:, -chosen.content.shape[1] :].chunk(self._patterns, dim=1)[0]
            depths[-1] = replace(depths[-1], semantic=self.semantic_head(self.norm(own)).float().mT)
        if class_prior is not None and depths[-1].semantic is not None:
            depths[-1] = replace(depths[-1], semantic=depths[-1].semantic + class_prior)
        return Output(depths, chosen, tokens, positions, votes)

    def _masks(self, instance: Tensor, mask_features: Tensor, anchors: Tensor | None, votes: Tensor | None) -> Tensor:
        masks = (instance @ mask_features.mT).float()
        if votes is not None and anchors is not None:
            shift, steepness, bias = self.falloff_head(instance).float().split([3, 1, 1], 2)
            with in_full_precision(votes.device):
                distance = _distances(anchors + 0.2 * shift, votes)
            masks = torch.addcmul(masks + (bias + 2), functional.softplus(steepness + 1), distance, value=-3)
        return masks

    def _prediction(
        self, instance: Tensor, masks: Tensor, semantic: Tensor | None, anchors: Tensor | None
    ) -> Prediction:
        return Prediction(
            self.class_head(instance).float(),
            self.quality_head(instance).float()[..., 0] if self.config.quality != "none" else None,
            masks,
            anchors + self.coder.centre(instance) if self.is_positional else None,
            semantic,
        )

    @torch.no_grad()
    def _inside(self, masks: Tensor, semantic: Tensor | None) -> Tensor:
        inside = masks >= _LEAST_VISIBLE_LOGIT[self.config.attention]
        if semantic is None:
            return inside
        # Under a softmax, a class sees its own tokens and the close calls.
        least = semantic.amax(1, keepdim=True) - 1 if self.config.semantic == "softmax_queries" else 0
        return torch.cat([inside, semantic >= least], 1)

    def _visible_queries(self, is_real: Tensor, hints: Hints | None) -> Tensor:
        """Nobody sees padding, and only its own group sees a denoising query: it would give the answer away."""
        seen = functional.pad(is_real, (0, self._class_queries), value=True)[:, None]
        if not hints:
            return seen
        groups = functional.pad(hints.groups, (0, seen.shape[2]), value=-2)
        return torch.cat([groups[:, :, None] == hints.groups[:, None], seen.expand(-1, groups.shape[1], -1)], 2)


def _distances(a: Tensor, b: Tensor) -> Tensor:
    """(B, Q, M) as one matrix product, and rounded off near zero, where `cdist` has no gradient."""
    a_square, b_square = a.square().sum(2, keepdim=True), b.square().sum(2, keepdim=True)
    left = torch.cat([-2 * a, a_square + 0.01, torch.ones_like(a_square)], 2)
    right = torch.cat([b, torch.ones_like(b_square), b_square], 2)
    return (left @ right.mT).abs().sqrt()
