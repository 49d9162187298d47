"""A model on one engine."""

import copy

import torch
from torch import nn

from ..geometry.voxels import Voxels
from ..model.batch import Batch
from ..model.decoder import Output, Prediction
from ..model.network import OneFormer3D
from ..sparse.engines import find_engine
from ..sparse.layers import SparseConv
from .replay import Replayer


class Runner:
    def __init__(self, model: OneFormer3D, device: torch.device, engine: str) -> None:
        self.engine, self._links, self._device = engine, find_engine(engine, device), device
        self.dtype = self._links.gpu_dtype if device.type == "cuda" else torch.float32
        self._model = model if self.dtype == torch.float32 else with_matrices_in(model, self.dtype)
        self._replayer = Replayer(self._forward, model.config) if self._links.has_static_shapes else None

    @property
    def replays(self) -> bool:
        return self._replayer is not None

    def prepare(self, voxels: Voxels) -> Batch:
        return Batch.of([voxels], self._model.config.backbone, self._links)

    def predict(self, batch: Batch) -> Prediction:
        return self.run(batch).depths[-1]

    def run(self, batch: Batch) -> Output:
        if self._replayer is None:
            return self._forward(batch)
        with torch.cuda.device_of(batch.features):
            return self._replayer.run(batch)

    def backbone(self, voxels: Voxels) -> torch.Tensor:
        """The part in which engines differ."""
        batch = self.prepare(voxels)
        with self._precision():
            return self._model.backbone(batch.features, batch.pyramid)[0]

    def _forward(self, batch: Batch) -> Output:
        with self._precision():
            return self._model(batch)

    def _precision(self) -> torch.autocast:
        # Autocast's cache would hand one graph's memory to the next.
        is_mixed = self.dtype != torch.float32
        return torch.autocast(self._device.type, self.dtype if is_mixed else None, is_mixed, cache_enabled=False)


def with_matrices_in(model: OneFormer3D, dtype: torch.dtype) -> OneFormer3D:
    """A copy that autocast need not convert at every frame. Norms keep their precision."""
    model = copy.deepcopy(model)
    for module in model.modules():
        if isinstance(module, SparseConv | nn.Linear):
            module.to(dtype)
    return model
