"""One model trained by a whole team: each member draws its own batches, and all take the mean of the gradients.

DistributedDataParallel would trip on the gradient penalty, and on two passes through one critic.
"""

from collections.abc import Iterable

import torch
import torch.distributed as dist
from torch import Tensor

from flawsmith import team
from flawsmith.seeds import derive_seed
from flawsmith.training.lesson import Lesson


def join_in(lesson: Lesson) -> None:
    follow_leader(lesson.state_dict().values())
    torch.manual_seed(derive_seed(int(torch.randint(2**31, (), device=lesson.device)), team.rank()))
    for optimiser in lesson.optimisers:
        optimiser.register_step_pre_hook(_average_gradients)


def part_from(lesson: Lesson) -> None:
    """The weights are equal already. Batch statistics are not, and nor is the randomness of what is built next."""
    follow_leader(lesson.buffers())
    torch.manual_seed(team.agreed(int(torch.randint(2**31, (), device=lesson.device))))


@torch.no_grad()
def follow_leader(tensors: Iterable[Tensor]) -> None:
    for tensor in tensors:
        dist.broadcast(leaders := tensor.contiguous(), 0)
        tensor.copy_(leaders)


def _average_gradients(optimiser: torch.optim.Optimizer, *_: object) -> None:
    gradients = [own.grad for group in optimiser.param_groups for own in group["params"] if own.grad is not None]
    dist.all_reduce(flat := torch.cat([own.flatten() for own in gradients]) / team.size())
    for own, mean in zip(gradients, flat.split([own.numel() for own in gradients]), strict=True):
        own.copy_(mean.view(own.shape))
