"""Instance queries: learned, or selected from the tokens."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..errors import InputError
from . import selection
from .attention import mlp
from .config import ModelConfig
from .positional import Extent
from .selection import take


@dataclass(frozen=True)
class Queries:
    content: Tensor  # (B, Q, C)
    anchors: Tensor | None  # (B, Q, 3) in metres, for positional attention
    tokens: Tensor | None  # (B, Q) where each was selected
    is_real: Tensor  # (B, Q) false for padding
    foreground: Tensor | None  # (B, M) the logits that selection by score went by


class InstanceQueries(nn.Module):
    things: Tensor

    def __init__(self, inputs: int, config: ModelConfig) -> None:
        super().__init__()
        self.config, queries, width = config, config.queries, config.decoder.width
        is_learned, is_positional = queries.selection == "learned", config.decoder.attention == "positional"
        self.register_buffer("things", torch.tensor(config.instance_classes), persistent=False)
        if queries.selection in ("things", "all") and queries.part != "position":
            self.project = mlp(inputs, width, width)
        if queries.selection == "score":
            self.foreground = nn.Linear(width, 1)
        if is_learned and not is_positional:
            self.contents = nn.Parameter(torch.randn(queries.count, width))
        if is_positional and (is_learned or queries.part == "content"):
            self.positions = nn.Parameter(torch.randn(queries.count, 3))
        if queries.patterns > 1:
            self.patterns = nn.Parameter(torch.randn(queries.patterns, width))

    def forward(
        self, features: Tensor, memory: Tensor, positions: Tensor, is_token: Tensor, first_guess: Tensor
    ) -> Queries:
        config, scenes = self.config.queries, len(memory)
        foreground = self.foreground(memory)[..., 0].float() if config.selection == "score" else None
        tokens, is_real = self._select(positions, is_token, first_guess if foreground is None else foreground)
        if hasattr(self, "contents"):
            content = self.contents.repeat(scenes, 1, 1)
        elif tokens is None or config.part == "position":
            content = memory.new_zeros(*is_real.shape, memory.shape[2])
        else:
            content = self.project(take(features, tokens)) if hasattr(self, "project") else take(memory, tokens)
        anchors = None
        if hasattr(self, "positions"):
            extent = Extent.of(positions, is_token)
            anchors = extent.low + self.positions.sigmoid() * extent.size
        elif tokens is not None and config.part != "content":
            anchors = take(positions, tokens)
        if config.patterns > 1:
            content = (content[:, None] + self.patterns[:, None]).flatten(1, 2)
        copies = [None if part is None else torch.cat([part] * config.patterns, 1) for part in (anchors, tokens)]
        return Queries(content, copies[0], copies[1], is_real.repeat(1, config.patterns), foreground)

    @torch.no_grad()
    def _select(self, positions: Tensor, is_token: Tensor, logits: Tensor) -> tuple[Tensor | None, Tensor]:
        how, count, at_random = self.config.queries.selection, self.config.queries.count, self.training
        if how == "all":
            return self._select_all(is_token)
        if how in ("learned", "none"):
            return None, is_token.new_ones(len(is_token), count if how == "learned" else 0)
        if how == "random":
            tokens = selection.shuffled(is_token, count, at_random)
        elif how == "farthest":
            tokens = selection.farthest(positions, is_token, count, at_random)
        elif how == "score":
            tokens = selection.highest(logits, is_token, count)
        else:
            return selection.likely_things(logits, self.things, is_token, self.config.queries, at_random)
        return tokens, torch.ones_like(tokens, dtype=torch.bool)

    def _select_all(self, is_token: Tensor) -> tuple[Tensor, Tensor]:
        places = torch.arange(is_token.shape[1], device=is_token.device)
        if len(places) > self.config.queries.count:
            raise InputError(
                f"the cloud has {len(places):,} superpoints, and this model takes {self.config.queries.count:,}: "
                "cut it into rooms"
            )
        if not self.training:
            return places.expand_as(is_token), is_token
        counts = (is_token.sum(1) * (0.5 + 0.5 * torch.rand(len(is_token), device=places.device))).long().clamp(min=1)
        most = int(counts.max())
        return selection.shuffled(is_token, most, at_random=True), places[:most] < counts[:, None]
