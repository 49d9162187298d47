"""Query selection: which tokens become instance queries."""

import torch
from torch import Tensor

from .config import ModelConfig


@torch.no_grad()
def select_queries(semantic_logits: Tensor, is_token: Tensor, config: ModelConfig, at_random: bool) -> Tensor:
    """(B, K, M) first guesses at each token's class to (B, Q) token indices.

    The paper makes every token a query, which costs the square of the scene. Here a fixed share is drawn
    evenly along the tokens that look like things, class by class, so that small objects get theirs too.
    """
    tokens = is_token.shape[1]
    count = min(max(tokens // config.tokens_per_query, config.min_queries), config.max_queries)
    count += -count % 8
    if count >= tokens:
        return torch.arange(tokens, device=is_token.device).expand(len(is_token), -1)
    probability = semantic_logits.float().softmax(1)[:, config.things]
    thing = probability.argmax(1)
    weight = (probability.sum(1) + 0.01) * is_token
    class_weight = weight.new_ones(probability.shape[:2]).scatter_add_(1, thing, weight)
    order = thing.argsort(dim=1, stable=True)  # Within a class, tokens stay in spatial order.
    cumulative = (weight / class_weight.gather(1, thing) ** 0.4).gather(1, order).cumsum(1)
    phase = torch.rand(len(order), count, device=order.device) if at_random else 0.5
    marks = (torch.arange(count, device=order.device) + phase) / count * cumulative[:, -1:]
    return order.gather(1, torch.searchsorted(cumulative, marks).clamp_(max=tokens - 1))


def take(values: Tensor, tokens: Tensor) -> Tensor:
    """(B, M, C) at (B, Q) indices: (B, Q, C)."""
    return values.gather(1, tokens[..., None].expand(-1, -1, values.shape[2]))
