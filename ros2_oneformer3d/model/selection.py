"""Ways to choose tokens. Each gives (B, Q) indices; a scene with too few tokens repeats some."""

import torch
from torch import Tensor

from .config import ModelConfig


def likely_things(semantic_logits: Tensor, is_token: Tensor, config: ModelConfig, at_random: bool) -> Tensor:
    """From (B, K, M) first guesses at each token's class.

    The paper makes every token a query, which costs the square of the scene. Here a fixed share is drawn
    evenly along the tokens that look like things, class by class, so that small objects get theirs too.
    """
    tokens, queries = is_token.shape[1], config.queries
    count = min(max(tokens // queries.tokens_per_query, queries.least), queries.count)
    count += -count % 8
    probability = semantic_logits.float().softmax(1)[:, config.instance_classes]
    thing = probability.argmax(1)
    weight = (probability.sum(1) + 0.01) * is_token
    class_weight = weight.new_ones(probability.shape[:2]).scatter_add_(1, thing, weight)
    order = thing.argsort(dim=1, stable=True)  # Within a class, tokens stay in spatial order.
    cumulative = (weight / class_weight.gather(1, thing) ** 0.4).gather(1, order).cumsum(1)
    phase = torch.rand(len(order), count, device=order.device) if at_random else 0.5
    marks = (torch.arange(count, device=order.device) + phase) / count * cumulative[:, -1:]
    return order.gather(1, torch.searchsorted(cumulative, marks).clamp_(max=tokens - 1))


def highest(scores: Tensor, is_token: Tensor, count: int) -> Tensor:
    order = scores.masked_fill(~is_token, -torch.inf).argsort(dim=1, descending=True, stable=True)
    return order.gather(1, torch.arange(count, device=order.device) % is_token.sum(1, keepdim=True))


def shuffled(is_token: Tensor, count: int, at_random: bool) -> Tensor:
    """Outside training the order is scattered but fixed, so that a cloud always gives the same result."""
    places = torch.arange(is_token.shape[1], device=is_token.device, dtype=torch.float64).expand_as(is_token)
    return highest(torch.rand_like(places) if at_random else places * 0.6180339887 % 1, is_token, count)


def farthest(positions: Tensor, is_token: Tensor, count: int, at_random: bool) -> Tensor:
    centroid = (positions * is_token[..., None]).sum(1, keepdim=True) / is_token.sum(1)[:, None, None]
    start = torch.rand_like(positions[..., 0]) if at_random else (positions - centroid).square().sum(2)
    chosen, gaps = [highest(start, is_token, 1)], torch.where(is_token, torch.inf, -1.0)
    for _ in range(count - 1):
        gaps = gaps.minimum((positions - take(positions, chosen[-1])).square().sum(2))
        chosen.append(gaps.argmax(1, keepdim=True))
    return torch.cat(chosen, 1).gather(1, torch.arange(count, device=gaps.device) % is_token.sum(1, keepdim=True))


def take(values: Tensor, tokens: Tensor) -> Tensor:
    """(B, M, C) at (B, Q) indices: (B, Q, C)."""
    return values.gather(1, tokens[..., None].expand(-1, -1, values.shape[2]))
