"""Outlines that are finer than the tokens: a voxel at a token's edge may join a neighbouring token."""

import torch
from torch import Tensor

_ROUNDS = 2
"""Each moves an outline by one voxel, and two reach the middle of a 20 cm cell."""


def refine_outlines(
    voxel_token: Tensor, neighbours: Tensor, token_class: Tensor, voxel_logits: Tensor, margin: float
) -> Tensor:
    """Move each voxel to the adjacent token whose class its own (V, K) logits prefer by more than `margin`.

    `voxel_token` is (V,), `neighbours` is (27, V) with -1 for none, and `token_class` is (M,). Returns the new (V,)
    tokens. Every token keeps at least one voxel.
    """
    tokens = voxel_token
    own_logit = voxel_logits.gather(1, token_class[tokens][:, None])[:, 0]
    # Only a voxel that doubts its token's class can move, which spares nearly all of them the search.
    doubters = (voxel_logits.amax(1) > own_logit + margin).nonzero()[:, 0]
    around = neighbours[:, doubters].long().T
    around = around.where(around >= 0, doubters[:, None])
    logits = voxel_logits[doubters]
    for _ in range(_ROUNDS):
        candidates = tokens[around]
        best_logit, best = logits.gather(1, token_class[candidates]).max(1)
        chosen = candidates.gather(1, best[:, None])[:, 0]
        tokens = tokens.index_put(
            (doubters,), chosen.where(best_logit > own_logit[doubters] + margin, tokens[doubters])
        )
    is_emptied = torch.bincount(tokens, minlength=len(token_class)) == 0
    return voxel_token.where(is_emptied[voxel_token], tokens)
