"""The network as CUDA graphs: a frame is padded to one of a few sizes, and replayed with a single launch."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch

from ..model.batch import Batch
from ..model.config import ModelConfig
from ..model.decoder import Output

_LEAST_VOXELS, _LEAST_TOKENS, _LEAST_OF_A_LEVEL = 4096, 512, 256
# Past these, launches are a small part of the time, and padding would waste more.
_MOST_VOXELS, _MOST_TOKENS = 1 << 18, 1 << 13
_MOST_GRAPHS = 16


@dataclass(frozen=True)
class Bucket:
    levels: tuple[int, ...]
    tokens: int
    pairs: int
    patches: int = 0

    @classmethod
    def holding(cls, batch: Batch) -> "Bucket":
        sizes, pairs = batch.pyramid.sizes, len(batch.voxel)
        # A surface has about a quarter of the voxels on each coarser level; half leaves room for clutter.
        shares = [size << level for level, size in enumerate(sizes) if size > _LEAST_OF_A_LEVEL]
        voxels = _power_of_two(max([_LEAST_VOXELS, *shares]))
        return cls(
            tuple(max(voxels >> level, _LEAST_OF_A_LEVEL) for level in range(len(sizes))),
            _power_of_two(max(batch.is_token.shape[1], _LEAST_TOKENS)),
            voxels if pairs == sizes[0] else _power_of_two(max(pairs, 2 * voxels)),
            _power_of_two(len(batch.image.patches)) if batch.image else 0,
        )

    def pad(self, batch: Batch) -> Batch:
        return batch.padded(self.levels, self.tokens, self.pairs, self.patches)


class Replayer:
    def __init__(self, network: Callable[[Batch], Output], config: ModelConfig) -> None:
        self._network, queries = network, config.queries
        self._most_tokens = min(_MOST_TOKENS, queries.count) if queries.selection == "all" else _MOST_TOKENS
        self._graphs: dict[Bucket, tuple[Callable[[], Output], Batch]] = {}
        self._turn, self._pool = threading.Lock(), None

    def run(self, batch: Batch) -> Output:
        """Of one scene."""
        bucket = Bucket.holding(batch)
        with self._turn:
            if bucket not in self._graphs:
                is_large = bucket.levels[0] > _MOST_VOXELS or bucket.tokens > self._most_tokens
                if is_large or len(self._graphs) == _MOST_GRAPHS:
                    return self._network(batch)
                self._network(bucket.pad(batch))  # Kernels cannot be compiled while a graph is recorded.
                # This copy has never run, so the graph also derives what its links would otherwise have kept.
                inputs = bucket.pad(batch)
                self._graphs[bucket] = self._record(lambda: self._network(inputs)), inputs
            replay, inputs = self._graphs[bucket]
            torch._foreach_copy_(inputs.tensors(), bucket.pad(batch).tensors())
            return _without_padding(replay(), batch.is_token.shape[1], len(batch.features))

    def _record(self, work: Callable[[], Output]) -> Callable[[], Output]:
        """The graphs share their memory, so an output is good only until the next replay."""
        graph, self._pool = torch.cuda.CUDAGraph(), self._pool or torch.cuda.graph_pool_handle()  # type: ignore[assignment]
        with torch.cuda.graph(graph, self._pool, torch.cuda.Stream(), capture_error_mode="thread_local"):
            output = work()

        def replay() -> Output:
            graph.replay()
            return output

        return replay


def _without_padding(output: Output, tokens: int, voxels: int) -> Output:
    """A copy of the parts that inference reads."""
    last = output.depths[-1].rows(output.queries.is_real[0].nonzero()[:, 0])
    semantic, image_classes = (
        None if logits is None else logits[..., :tokens].clone() for logits in (last.semantic, last.image_classes)
    )
    voxel_classes = None if last.voxel_classes is None else last.voxel_classes[:voxels].clone()
    last = replace(
        last,
        masks=last.masks[..., :tokens],
        semantic=semantic,
        image_classes=image_classes,
        voxel_classes=voxel_classes,
    )
    return replace(output, depths=[last], tokens=output.tokens[:, :tokens].clone())


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
