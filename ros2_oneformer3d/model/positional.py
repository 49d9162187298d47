"""MAFT's decoder layer, in which each query has a position that guides its attention."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..devices import in_full_precision
from .attention import attend, mlp, split_heads
from .config import DecoderConfig

_BINS, _BIN_SIZE = 48, 0.1


@dataclass(frozen=True)
class Extent:
    """The box around each scene's tokens."""

    low: Tensor  # (B, 1, 3)
    size: Tensor

    @classmethod
    def of(cls, positions: Tensor, is_token: Tensor) -> "Extent":
        low, high = torch.where(is_token[..., None], positions, positions[:, :1]).aminmax(dim=1, keepdim=True)
        return cls(low, (high - low).clamp(min=1e-3))


@dataclass(frozen=True)
class Codes:
    token: Tensor  # (B, M, C)
    query: Tensor  # (B, Q, C)
    learned: Tensor  # (B, Q, C)
    bins: Tensor  # (3, B, 1, Q, M): for each axis, a column of the relative tables


class PositionCoder(nn.Module):
    """What the layers share: Fourier codes, and the heads that move a query."""

    frequencies: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("frequencies", torch.randn(2, 3, width // 2))  # for tokens, and for queries
        self.learned, self.centre = mlp(width, width, width), mlp(width, width, 3)
        self.step = nn.Sequential(nn.Linear(width, width), nn.ReLU(), *mlp(width, width, 3))
        for parameter in (*self.centre[-1].parameters(), *self.step[-1].parameters()):
            nn.init.zeros_(parameter)

    def forward(self, anchors: Tensor, positions: Tensor, extent: Extent) -> Codes:
        anchors = anchors.detach()
        with in_full_precision(anchors.device):
            phases = [
                2 * torch.pi * ((xyz - extent.low) / extent.size) @ frequencies
                for xyz, frequencies in zip((positions, anchors), self.frequencies, strict=True)
            ]
        token, query = (torch.cat([phase.sin(), phase.cos()], 2) for phase in phases)
        steps = ((anchors[:, :, None] - positions[:, None]) / _BIN_SIZE).floor_().clamp_(-_BINS // 2, _BINS // 2 - 1)
        bins = steps.long() + torch.arange(3, device=steps.device) * _BINS + _BINS // 2
        return Codes(token, query, self.learned(query), bins.permute(3, 0, 1, 2).contiguous()[:, :, None])


class PositionalLayer(nn.Module):
    def __init__(self, config: DecoderConfig, is_first: bool) -> None:
        super().__init__()
        width, self.heads = config.width, config.heads
        self.self_content, self.self_position = nn.Linear(width, 3 * width), nn.Linear(width, 2 * width)
        self.query, self.query_position = nn.Linear(width, width), nn.Linear(width, width)
        self.key_value, self.key_position = nn.Linear(width, 2 * width), nn.Linear(width, width)
        self.first_position = nn.Linear(width, width) if is_first else None
        self.tables = nn.Parameter(torch.empty(3, self.heads, width // self.heads, 3 * _BINS))  # query, key, value
        self.self_output, self.cross_output = nn.Linear(width, width), nn.Linear(width, width)
        self.feed_forward = mlp(width, config.feed_forward_width, width, nn.GELU)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        for matrix in [*self.tables.detach(), *(weight for weight in self.parameters() if weight.ndim == 2)]:
            nn.init.xavier_uniform_(matrix)

    def forward(
        self, queries: Tensor, memory: Tensor, visible: Tensor, visible_queries: Tensor | None, codes: Codes
    ) -> Tensor:
        query, key, value = self.self_content(queries).chunk(3, dim=2)
        query_place, key_place = self.self_position(codes.learned).chunk(2, dim=2)
        mixed = attend(query + query_place, key + key_place, value, visible_queries, self.heads)
        queries = self.norms[0](queries + self.self_output(mixed))
        queries = self.norms[1](queries + self.cross_output(self._cross_attend(queries, memory, visible, codes)))
        return self.norms[2](queries + self.feed_forward(queries))

    def _cross_attend(self, queries: Tensor, memory: Tensor, visible: Tensor, codes: Codes) -> Tensor:
        query, (key, value), key_place = (
            self.query(queries),
            self.key_value(memory).chunk(2, dim=2),
            self.key_position(codes.token),
        )
        if self.first_position is not None:
            query, key = query + self.first_position(codes.learned), key + key_place
        query, key, value, query_place, key_place = (
            split_heads(values, self.heads)
            for values in (query, key, value, self.query_position(codes.query), key_place)
        )
        scale = (2 * query.shape[3]) ** -0.5
        logits = (scale * torch.cat([query, query_place], 3)) @ torch.cat([key, key_place], 3).mT
        # Multiplying by the tables first leaves only a look-up for each pair of a query and a token.
        by_query, by_key = scale * query @ self.tables[0], (key @ self.tables[1]).mT
        axes = codes.bins.expand(-1, -1, self.heads, -1, -1)
        for bins in axes:
            logits = logits + by_query.gather(3, bins) + by_key.gather(2, bins)
        weights = logits.masked_fill(~visible[:, None], -torch.inf).softmax(3)
        in_bins = weights.new_zeros(by_query.shape)
        for bins in axes:
            in_bins = in_bins.scatter_add(3, bins, weights)
        return (weights @ value + in_bins @ self.tables[2].mT).transpose(1, 2).flatten(2)
