"""Everything a lesson needs to go on where it stopped, in one safetensors file."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load, save
from torch import Tensor

from flawsmith.training.lesson import Lesson


def save_checkpoint(path: Path, lesson: Lesson, progress: dict[str, Any]) -> None:
    tensors = {f"lesson/{name}": value for name, value in lesson.state_dict().items()}
    for number, optimiser in enumerate(() if progress["finished"] else lesson.optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser{number}/{index}/{name}": value for name, value in state.items()}
    tensors["random/state"] = _generator_module(lesson.device).get_rng_state()
    tensors["progress"] = torch.frombuffer(bytearray(json.dumps(progress), "ascii"), dtype=torch.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    save_tensors(tensors, draft)
    draft.replace(path)


def load_checkpoint(content: bytes, lesson: Lesson) -> dict[str, Any]:
    tensors = load(content)
    lesson.load_state_dict(under("lesson/", tensors))
    for number, optimiser in enumerate(lesson.optimisers):
        parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
        for index, parameter in enumerate(parameters):
            # Fused optimisers need each moment in the memory layout of its parameter.
            optimiser.state[parameter] = {
                name: torch.empty_like(parameter).copy_(value) if value.ndim else value.to(parameter.device).clone()
                for name, value in under(f"optimiser{number}/{index}/", tensors).items()
            }
    _generator_module(lesson.device).set_rng_state(tensors["random/state"])
    return json.loads(tensors["progress"].numpy().tobytes())


def save_tensors(tensors: dict[str, Tensor], path: Path) -> None:
    """safetensors takes only contiguous copies that share no memory. Python writes, so a full disk is an OSError."""
    copies = {name: own.detach().cpu().clone(memory_format=torch.contiguous_format) for name, own in tensors.items()}
    path.write_bytes(save(copies))


def under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}


def _generator_module(device: torch.device) -> Any:
    return torch if device.type == "cpu" else torch.get_device_module(device)
