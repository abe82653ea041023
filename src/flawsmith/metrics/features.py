"""Images as vectors from a pretrained network. No image goes through the same network twice."""

import math
from collections.abc import Sequence
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import nn

from flawsmith.data.images import ImageItem, thumbnails
from flawsmith.errors import InputError
from flawsmith.imaging.geometry import resize
from flawsmith.imaging.pixel_space import PixelSpace
from flawsmith.networks.projected import ImageNetInput
from flawsmith.pretrained import pretrained_network
from flawsmith.progress import listener
from flawsmith.training.device import best_device, fast_dtype, fast_precision, to_batch

INPUT_SIDES = {"dinov2-small": 224, "resnet18": 160, "inception-v3": 299}
BATCH, WORTH_TELLING = 16, 200
CPU_PIXELS = 4 * 224**2  # in one pass; more would make activations that are mapped afresh for every layer

_known: WeakKeyDictionary[object, dict[tuple, np.ndarray]] = WeakKeyDictionary()


def embed(items: Sequence[ImageItem], network: str, space: PixelSpace) -> np.ndarray:
    if network not in INPUT_SIDES:
        raise InputError(f"--features {network}: no such network. Choose from: {', '.join(INPUT_SIDES)}.")
    key, side = (network, space), INPUT_SIDES[network]
    missing = [item for item in items if key not in _known.setdefault(item.cache_key, {})]
    for start in range(0, len(missing), BATCH):
        if len(missing) > WORTH_TELLING:
            listener().update("reading features", start / len(missing))
        part = missing[start : start + BATCH]
        vectors = embed_pictures(thumbnails(part, space, (side, side)), network, space)
        for item, vector in zip(part, vectors, strict=True):
            _known[item.cache_key][key] = vector.astype(np.float32)
    return np.array([_known[item.cache_key][key] for item in items], np.float64)


def embed_pictures(pictures: np.ndarray, network: str, space: PixelSpace) -> np.ndarray:
    """Of (count, height, width, channels) in `space`, at any size."""
    device, side, vectors = best_device(), INPUT_SIDES[network], []
    count = math.ceil(CPU_PIXELS / side**2) if device.type == "cpu" else BATCH
    for start in range(0, len(pictures), count):
        batch = to_batch(np.stack([resize(own, (side, side)) for own in pictures[start : start + count]]), device)
        with torch.no_grad(), fast_precision(device):
            vectors.append(_network(network, space.colours, device)(batch).float().cpu().numpy())
    return np.concatenate(vectors, dtype=np.float64)


@cache
def _network(name: str, colours: int, device: torch.device) -> nn.Module:
    with torch.random.fork_rng([]):
        network = nn.Sequential(ImageNetInput(colours), pretrained_network(name))
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            layer.to(fast_dtype(device))  # once, where autocast would do it for every pass
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
