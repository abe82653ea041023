"""Runs a training step as one CUDA graph, since small networks spend their time launching kernels."""

from collections.abc import Callable

import torch
from torch import Tensor

WARM_UP_STEPS = 3


class GraphedStep:
    """Calls `step` a few times plainly, so that optimiser state and kernels exist, then records and replays it."""

    def __init__(self, step: Callable[[], dict[str, Tensor]]) -> None:
        self._step, self._calls = step, 0
        self._graph, self._stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()

    def __call__(self) -> dict[str, Tensor]:
        self._calls += 1
        if self._calls <= WARM_UP_STEPS:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                losses = self._step()
            torch.cuda.current_stream().wait_stream(self._stream)
            return losses
        if self._calls == WARM_UP_STEPS + 1:
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._losses = self._step()
        self._graph.replay()
        return self._losses
