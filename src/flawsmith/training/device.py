"""Where and in what precision to compute."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from flawsmith.errors import InputError
from flawsmith.parallel import cores


def best_device() -> torch.device:
    if torch.get_num_threads() > cores():  # torch counts the host's cores, whatever the container's quota
        torch.set_num_threads(cores())
    if chosen := os.environ.get("FLAWSMITH_DEVICE"):
        try:
            return torch.empty(0, device=chosen).device
        except (RuntimeError, AssertionError):
            raise InputError(f"FLAWSMITH_DEVICE={chosen} is no device of this machine. Use cpu, cuda or mps.") from None
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def has_gpu() -> bool:
    """Whether the defaults may count on CUDA's speed."""
    return best_device().type == "cuda"


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def fast_precision(device: torch.device) -> torch.autocast:
    # Cached casts would go stale between the two updates of a GAN step.
    return torch.autocast(device.type, torch.bfloat16, fast_dtype(device) == torch.bfloat16, cache_enabled=False)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Repeatable torch randomness and kernels inside, with the caller's own state back afterwards."""
    devices = [] if device.type == "cpu" else [device]
    with (
        torch.random.fork_rng(devices, device_type="cuda" if device.type == "cpu" else device.type),
        torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True),
    ):
        torch.manual_seed(seed)
        yield


def to_batch(unit: np.ndarray, device: torch.device) -> Tensor:
    """(count, height, width, channels) from 0 to 1 becomes (count, channels, height, width) from -1 to 1."""
    return torch.as_tensor(unit, dtype=torch.float32, device=device).permute(0, 3, 1, 2) * 2 - 1


def from_batch(batch: Tensor) -> np.ndarray:
    return ((batch.float() + 1) / 2).permute(0, 2, 3, 1).contiguous().cpu().numpy()
