"""Ways to choose tokens. Each gives (B, Q) indices; a scene with too few tokens repeats some."""

import torch
from torch import Tensor

from .config import QueryConfig


def likely_things(
    semantic_logits: Tensor, things: Tensor, is_token: Tensor, config: QueryConfig, at_random: bool
) -> tuple[Tensor, Tensor]:
    """From (B, K, M) first guesses at each token's class. Also gives which of the queries are not padding.

    The paper makes every token a query, which costs the square of the scene. Here a fixed share is drawn
    evenly along the tokens that look like things, class by class, so that small objects get theirs too.
    """
    tokens = is_token.shape[1]
    most = min(max(tokens // config.tokens_per_query, config.least), config.count)
    most += -most % 8
    count: Tensor | int = most
    if not at_random:  # Padding must not change a result.
        count = (is_token.sum(1, keepdim=True) // config.tokens_per_query).clamp(config.least, config.count)
        count = count + -count % 8
    probability = semantic_logits.float().softmax(1).index_select(1, things)
    thing = probability.argmax(1)
    weight = (probability.sum(1) + 0.01) * is_token
    class_weight = weight.new_ones(probability.shape[:2]).scatter_add_(1, thing, weight)
    order = thing.argsort(dim=1, stable=True)  # Within a class, tokens stay in spatial order.
    cumulative = (weight / class_weight.gather(1, thing) ** 0.4).gather(1, order).cumsum(1)
    phase = torch.rand(len(order), most, device=order.device) if at_random else 0.5
    number = torch.arange(most, device=order.device).expand(len(order), -1)
    marks = (number + phase) / count * cumulative[:, -1:]
    return order.gather(1, torch.searchsorted(cumulative, marks).clamp_(max=tokens - 1)), number < count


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
