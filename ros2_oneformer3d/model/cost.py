"""How much arithmetic a model does."""

from collections.abc import Callable
from math import prod

import torch
from torch.utils.flop_counter import FlopCounterMode


def count_flops(work: Callable[[], object]) -> int:
    """Multiplications and additions in matrix products and attention, padding included."""
    # torch's counter knows attention on a GPU, but not on a CPU.
    on_cpu = {
        torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: lambda query, key, *_, **__: (
            4 * prod(query) * key[-2]
        )
    }
    with FlopCounterMode(display=False, custom_mapping=on_cpu) as counter:
        work()
    return counter.get_total_flops()
