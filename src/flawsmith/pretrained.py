"""Pretrained networks, from the model hub or from a folder that the user names."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from flawsmith.errors import InputError
from flawsmith.networks.projected import FrozenStages
from flawsmith.training.device import fast_dtype

WEIGHTS_VARIABLE = "FLAWSMITH_WEIGHTS"
TIMM_NAMES = {
    "resnet18": "resnet18.a1_in1k",
    "dinov2-small": "vit_small_patch14_dinov2.lvd142m",
    "inception-v3": "inception_v3.tv_in1k",
}


def pretrained_network(name: str) -> Any:
    """A fresh copy in evaluation mode that gives pooled features."""
    # timm takes seconds to import, and `generate` never needs it.
    import timm
    from timm.models.vision_transformer import checkpoint_filter_fn

    options: dict[str, Any] = {"img_size": 224} if name == "dinov2-small" else {}
    with torch.device("meta"):
        network: Any = timm.create_model(TIMM_NAMES[name], num_classes=0, **options)
    path = weights_file(name)
    try:
        weights = _read_weights(path)
        weights = checkpoint_filter_fn(weights, network) if options else weights
        own = {key: weights[key].to(value.dtype, copy=True) for key, value in network.state_dict().items()}
        network.load_state_dict(own, assign=True)
    except (SafetensorError, KeyError, RuntimeError):
        raise InputError(f"{path}: not the weights of {TIMM_NAMES[name]}. {_download_advice(name)}") from None
    return network.eval()


def resnet_stages(count: int) -> list[nn.Module]:
    """The first stages of ResNet-18, with batch norm folded into the convolutions."""
    resnet = pretrained_network("resnet18")
    for module in list(resnet.modules()):
        pairs = [("0", "1")] if isinstance(module, nn.Sequential) else [("conv1", "bn1"), ("conv2", "bn2")]
        for conv, norm in pairs:
            if isinstance(getattr(module, norm, None), nn.BatchNorm2d):
                setattr(module, conv, fuse_conv_bn_eval(getattr(module, conv), getattr(module, norm)))
                setattr(module, norm, nn.Identity())
    first = nn.Sequential(resnet.conv1, resnet.maxpool, resnet.act1, resnet.layer1)
    return [first, resnet.layer2, resnet.layer3, resnet.layer4][:count]


@cache
def frozen_stages(count: int, colours: int, device: torch.device) -> FrozenStages:
    stages = FrozenStages(resnet_stages(count), colours).requires_grad_(False)
    return stages.to(device, fast_dtype(device), memory_format=torch.channels_last)  # type: ignore[call-overload]


def weights_file(name: str) -> Path:
    if folder := os.environ.get(WEIGHTS_VARIABLE):
        path = Path(folder) / f"{TIMM_NAMES[name]}.safetensors"
        if not path.is_file():
            raise InputError(f"{path}: no such file. {_download_advice(name)}")
        return path
    repository = f"timm/{TIMM_NAMES[name]}"
    cached = huggingface_hub.try_to_load_from_cache(repository, "model.safetensors")
    try:
        return Path(
            cached if isinstance(cached, str) else huggingface_hub.hf_hub_download(repository, "model.safetensors")
        )
    except Exception as error:  # the hub's client raises the errors of whichever HTTP library it uses
        raise InputError(
            f"{repository}: the download failed ({type(error).__name__}). {_download_advice(name)}"
        ) from None


@cache
def _read_weights(path: Path) -> dict[str, Tensor]:
    return load_file(path)


def _download_advice(name: str) -> str:
    return (
        f"Download https://huggingface.co/timm/{TIMM_NAMES[name]}/resolve/main/model.safetensors, save it in a "
        f"folder as {TIMM_NAMES[name]}.safetensors, and name that folder with --weights or {WEIGHTS_VARIABLE}."
    )
