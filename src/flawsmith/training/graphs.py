"""A training step as one CUDA graph. Our networks are so small that launching their kernels takes most of a step."""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor

from flawsmith.training.lesson import Lesson

Step = Callable[[], dict[str, Tensor]]

# The optimisers and the kernel libraries set themselves up in these steps, which a graph could not record.
PLAIN_STEPS = 2


def recorded(lesson: Lesson) -> Step:
    """Does what `lesson.step` does. The learning rates become tensors, to be changed in place."""
    for group in lesson.groups:
        group |= {"capturable": True, "lr": torch.tensor(group["lr"], device=lesson.device)}
    graphs: dict[bool, tuple[torch.cuda.CUDAGraph, dict[str, Tensor]]] = {}
    taken: Counter[bool] = Counter()
    stream = torch.cuda.Stream(lesson.device)

    def step() -> dict[str, Tensor]:
        taken[lesson.due] += 1
        if taken[lesson.due] <= PLAIN_STEPS:
            stream.wait_stream(usual := torch.cuda.current_stream(lesson.device))
            with torch.cuda.stream(stream):
                losses = lesson.step()
            usual.wait_stream(stream)
            return losses
        if lesson.due not in graphs:
            with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), stream=stream, capture_error_mode="thread_local"):
                graphs[lesson.due] = graph, lesson.step()
        graph, losses = graphs[lesson.due]
        graph.replay()
        return losses

    return step
