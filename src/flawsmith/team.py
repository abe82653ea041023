"""The processes that `torchrun` started for one command. Until they have `joined`, each is a team of one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import Any, TypeVar

Value = TypeVar("Value")

# One member may wait this long for another, which may be running a published schedule.
PATIENCE = timedelta(days=7)

_place: ContextVar[tuple[int, int]] = ContextVar("place", default=(0, 1))


@contextmanager
def joined() -> Iterator[None]:
    """Inside, `fit`, `generate`, `compare` and `reproduce` share their work, and every member must call them."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "TORCHELASTIC_RUN_ID" not in os.environ:
        yield
        return
    import torch
    import torch.distributed as dist

    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    # NCCL needs a device for each process.
    apart = dist.is_nccl_available() and torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"])
    dist.init_process_group("cpu:gloo,cuda:nccl" if apart else "gloo", timeout=PATIENCE)
    token = _place.set((dist.get_rank(), dist.get_world_size()))
    try:
        yield
    finally:
        _place.reset(token)
        dist.destroy_process_group()


def rank() -> int:
    return _place.get()[0]


def size() -> int:
    return _place.get()[1]


def leads() -> bool:
    """The leader alone writes and prints."""
    return rank() == 0


def share_of(work: Sequence[Value]) -> Sequence[Value]:
    return work[rank() :: size()]


def gathered(own: Value) -> list[Value]:
    """What each member brings, by rank."""
    if size() == 1:
        return [own]
    import torch.distributed as dist

    dist.all_gather_object(everyone := [own] * size(), own)
    return everyone


def agreed(own: Any) -> Any:
    """The leader's value."""
    return gathered(own if leads() else None)[0]
