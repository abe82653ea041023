"""Learn defects from a few examples, write a larger labelled data set, and measure whether it helps."""

import importlib
from typing import TYPE_CHECKING, Any

from flawsmith.errors import InputError
from flawsmith.generators.registry import methods

if TYPE_CHECKING:
    from flawsmith.api.augmenting import augment
    from flawsmith.api.comparing import compare
    from flawsmith.api.demo import demo
    from flawsmith.api.generating import fit, generate
    from flawsmith.api.loading import inspect, load
    from flawsmith.api.oversampler import Oversampler
    from flawsmith.api.predicting import predict
    from flawsmith.api.reproducing import reproduce
    from flawsmith.api.scoring import score
    from flawsmith.api.torch_dataset import TorchDataset

__version__ = "0.3.1"
__all__ = [
    "InputError",
    "Oversampler",
    "TorchDataset",
    "augment",
    "compare",
    "demo",
    "fit",
    "generate",
    "inspect",
    "load",
    "methods",
    "predict",
    "reproduce",
    "score",
]

# Imported on first use, so that `--help` and `inspect` do not wait for torch.
_HOMES = {
    "Oversampler": "oversampler",
    "TorchDataset": "torch_dataset",
    "augment": "augmenting",
    "compare": "comparing",
    "demo": "demo",
    "fit": "generating",
    "generate": "generating",
    "inspect": "loading",
    "load": "loading",
    "predict": "predicting",
    "reproduce": "reproducing",
    "score": "scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'flawsmith' has no attribute {name!r}")
    return getattr(importlib.import_module(f"flawsmith.api.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
