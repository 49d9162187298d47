"""Which query learns which object. A matching is (B, Q): an object's number, or 0."""

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn import functional

from ros2_oneformer3d.model.decoder import Prediction
from ros2_oneformer3d.model.queries import Queries

from .recipe import Recipe
from .targets import Targets


@torch.no_grad()
def match(prediction: Prediction, queries: Queries, targets: Targets, recipe: Recipe) -> Tensor:
    if recipe.is_hungarian or queries.tokens is None:
        return hungarian(costs(prediction, targets), queries.is_real, targets.counts)
    owner = targets.owner.gather(1, queries.tokens) * queries.is_real
    if recipe.losses.matches_per_object is None:
        return owner
    return disentangled(
        costs(prediction, targets).gather(2, owner[..., None])[..., 0], owner, recipe.losses.matches_per_object
    )


def costs(prediction: Prediction, targets: Targets) -> Tensor:
    """(B, Q, 1 + G)."""
    counted = targets.is_counted.float()[:, None]
    logits, masks = prediction.masks, (targets.masks * counted).mT
    soft = logits.clamp(min=-20).sigmoid_() * counted
    bce = (functional.softplus(logits) @ counted.mT - logits @ masks) / counted.sum(2, keepdim=True).clamp(min=1)
    dice = 1 - (2 * soft @ masks + 1) / (soft.sum(2, keepdim=True) + masks.sum(1, keepdim=True) + 1)
    cost = bce + dice - 0.5 * prediction.classes.softmax(2).gather(2, targets.classes[:, None].expand_as(bce))
    return cost if prediction.centres is None else cost + 0.5 * torch.cdist(prediction.centres, targets.centres, p=1)


def hungarian(cost: Tensor, is_real: Tensor, counts: list[int]) -> Tensor:
    matching = torch.zeros(is_real.shape, dtype=torch.long)
    # A loss that is not finite is reported by the loop; it must not fail here first.
    for scene, (matrix, real, count) in enumerate(
        zip(cost.nan_to_num(0, 0, 0).cpu(), is_real.cpu(), counts, strict=True)
    ):
        queries, objects = linear_sum_assignment(matrix[real, 1 : count + 1].numpy())
        matching[scene, real.nonzero()[queries, 0]] = torch.from_numpy(objects + 1)
    return matching.to(cost.device)


def disentangled(cost: Tensor, owner: Tensor, per_object: int) -> Tensor:
    """Keep each object's cheapest queries. A query can only match its token's owner, so it has one (B, Q) cost."""
    order = cost.argsort(dim=1, stable=True)
    order = order.gather(1, owner.gather(1, order).argsort(dim=1, stable=True))
    owners = owner.gather(1, order)
    rank = torch.arange(order.shape[1], device=order.device) - torch.searchsorted(owners, owners)
    return torch.zeros_like(owner).scatter_(1, order, owners * (rank < per_object))
