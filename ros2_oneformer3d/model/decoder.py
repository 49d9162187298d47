"""The query decoder: selected instance queries beside one learned query for each class."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from .config import ModelConfig
from .queries import select_queries, take


@dataclass(frozen=True)
class Prediction:
    """What the heads make of the queries at one depth. All are logits."""

    classes: Tensor  # (B, Q, things + 1), "no object" last
    quality: Tensor  # (B, Q) the mask's expected IoU
    masks: Tensor  # (B, Q, M)
    semantic: Tensor  # (B, K, M)


@dataclass(frozen=True)
class Output:
    depths: list[Prediction]
    """Before the first layer, and after each."""
    query_tokens: Tensor  # (B, Q)
    votes: Tensor | None  # (B, M, 3) where each token puts its object's centre


def _mlp(inputs: int, hidden: int, outputs: int, activation: type[nn.Module] = nn.ReLU) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), activation(), nn.Linear(hidden, outputs))


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.output, self.norm = nn.Linear(width, width), nn.LayerNorm(width)

    def forward(self, queries: Tensor, sources: Tensor, visible: Tensor | None = None) -> Tensor:
        query = self.query(queries).unflatten(2, (self.heads, -1)).transpose(1, 2)
        key, value = self.key_value(sources).unflatten(2, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        if query.is_cpu:  # Its half-precision kernel is the slower one there.
            query, key, value = query.float(), key.float(), value.float()
        with torch.autocast("cpu", enabled=False):
            mixed = functional.scaled_dot_product_attention(query, key, value, visible)
        return self.norm(queries + self.output(mixed.transpose(1, 2).flatten(2)))


class Layer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.decoder_width
        self.cross_attention, self.self_attention = Attention(width, config.heads), Attention(width, config.heads)
        self.feed_forward, self.norm = _mlp(width, config.feed_forward_width, width, nn.GELU), nn.LayerNorm(width)

    def forward(self, queries: Tensor, memory: Tensor, visible: Tensor) -> Tensor:
        queries = self.cross_attention(queries, memory, visible[:, None])
        queries = self.self_attention(queries, queries)
        return self.norm(queries + self.feed_forward(queries))


class Decoder(nn.Module):
    def __init__(self, inputs: int, config: ModelConfig) -> None:
        super().__init__()
        self.config, width = config, config.decoder_width
        self.memory = nn.Sequential(nn.Linear(inputs, width), nn.LayerNorm(width), nn.ReLU())
        self.mask_features, self.instance_queries = _mlp(inputs, width, width), _mlp(inputs, width, width)
        self.semantic_queries = nn.Parameter(torch.randn(len(config.classes), width))
        self.layers = nn.ModuleList(Layer(config) for _ in range(config.decoder_layers))
        self.norm = nn.LayerNorm(width)
        self.class_head, self.quality_head = _mlp(width, width, len(config.things) + 1), _mlp(width, width, 1)
        if config.centre_votes:
            self.vote_head, self.falloff_head = _mlp(inputs, width, 3), nn.Linear(width, 5)

    def forward(self, tokens: Tensor, positions: Tensor, is_token: Tensor) -> Output:
        """(B, M, inputs) pooled features, at (B, M, 3) positions."""
        memory, mask_features = self.memory(tokens), self.mask_features(tokens) * self.config.decoder_width**-0.25
        semantic_queries = self.semantic_queries.repeat(len(tokens), 1, 1)
        first_guess = self.norm(semantic_queries) @ mask_features.mT
        chosen = select_queries(first_guess, is_token, self.config, at_random=self.training)
        queries = torch.cat([self.instance_queries(take(tokens, chosen)), semantic_queries], 1)
        votes = positions + self.vote_head(tokens) if self.config.centre_votes else None
        depths = [self._predict(queries, mask_features, chosen, votes)]
        for layer in self.layers:
            queries = layer(queries, memory, self._visible(depths[-1], is_token))
            depths.append(self._predict(queries, mask_features, chosen, votes))
        return Output(depths, chosen, votes)

    def _predict(self, queries: Tensor, mask_features: Tensor, chosen: Tensor, votes: Tensor | None) -> Prediction:
        instance, semantic = self.norm(queries).split([chosen.shape[1], len(self.semantic_queries)], 1)
        masks = (instance @ mask_features.mT).float()
        if votes is not None:
            shift, steepness, bias = self.falloff_head(instance).float().split([3, 1, 1], 2)
            with torch.autocast(votes.device.type, enabled=False):
                distance = _distances(take(votes, chosen) + 0.2 * shift, votes)
            masks = torch.addcmul(masks + (bias + 2), functional.softplus(steepness + 1), distance, value=-3)
        classes, quality = self.class_head(instance).float(), self.quality_head(instance).float()[..., 0]
        return Prediction(classes, quality, masks, (semantic @ mask_features.mT).float())

    @torch.no_grad()
    def _visible(self, prediction: Prediction, is_token: Tensor) -> Tensor:
        """A query attends to its own mask, or to everything if that is empty."""
        semantic = prediction.semantic
        if self.config.semantic_activation == "softmax":
            semantic = semantic - semantic.amax(1, keepdim=True) + 1  # its own tokens, and the close calls
        inside = (torch.cat([prediction.masks, semantic], 1) >= 0) & is_token[:, None]
        return (inside | ~inside.any(2, keepdim=True)) & is_token[:, None]


def _distances(a: Tensor, b: Tensor) -> Tensor:
    """(B, Q, M) as one matrix product, and rounded off near zero, where `cdist` has no gradient."""
    a_square, b_square = a.square().sum(2, keepdim=True), b.square().sum(2, keepdim=True)
    left = torch.cat([-2 * a, a_square + 0.01, torch.ones_like(a_square)], 2)
    right = torch.cat([b, torch.ones_like(b_square), b_square], 2)
    return (left @ right.mT).abs().sqrt()
