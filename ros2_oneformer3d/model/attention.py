"""The decoder layer of OneFormer3D and SPFormer, and the parts that it shares with MAFT's."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .config import DecoderConfig


def mlp(inputs: int, hidden: int, outputs: int, activation: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), activation(), nn.Linear(hidden, outputs))


def split_heads(values: Tensor, heads: int) -> Tensor:
    """(B, N, C) to (B, heads, N, C / heads)."""
    return values.unflatten(2, (heads, -1)).transpose(1, 2)


def attend(query: Tensor, key: Tensor, value: Tensor, visible: Tensor | None, heads: int) -> Tensor:
    """(B, Q, C) queries on (B, N, C) keys and values, under a (B, Q, N) mask."""
    query, key, value = (split_heads(values, heads) for values in (query, key, value))
    if query.is_cpu:  # Its half-precision kernel is the slower one there.
        query, key, value = query.float(), key.float(), value.float()
    with torch.autocast("cpu", enabled=False):
        mixed = functional.scaled_dot_product_attention(
            query, key, value, None if visible is None else visible[:, None]
        )
    return mixed.transpose(1, 2).flatten(2)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, has_norm: bool = True) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.output, self.norm = nn.Linear(width, width), nn.LayerNorm(width) if has_norm else nn.Identity()

    def forward(self, queries: Tensor, sources: Tensor, visible: Tensor | None) -> Tensor:
        key, value = self.key_value(sources).chunk(2, dim=2)
        return self.norm(queries + self.output(attend(self.query(queries), key, value, visible, self.heads)))


class MaskedLayer(nn.Module):
    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.cross_attention = Attention(config.width, config.heads, config.norm_after_cross_attention)
        self.self_attention = Attention(config.width, config.heads)
        self.feed_forward = mlp(config.width, config.feed_forward_width, config.width, nn.GELU)
        self.norm = nn.LayerNorm(config.width)

    def forward(self, queries: Tensor, memory: Tensor, visible: Tensor, visible_queries: Tensor | None) -> Tensor:
        queries = self.cross_attention(queries, memory, visible)
        queries = self.self_attention(queries, queries, visible_queries)
        return self.norm(queries + self.feed_forward(queries))
