"""A convolution for critics with a gradient penalty, on a GPU.

Torch finds the second derivative of a convolution through another whose kernel is as large as the feature map, which
is very slow. Here the first derivative is an ordinary transposed convolution, whose own gradient has fast kernels.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class PenalisedConv(nn.Conv2d):
    """A backward pass with `create_graph` is taken as the penalty's, and gives the gradient of the input alone."""

    def forward(self, features: Tensor) -> Tensor:
        kind = features.device.type
        dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else features.dtype
        bias = None if self.bias is None else self.bias.to(dtype)
        return _Convolution.apply(features.to(dtype), self.weight.to(dtype), bias, self.stride, self.padding)


def ready_for_penalty(critic: nn.Module) -> None:
    for module in critic.modules():
        if type(module) is nn.Conv2d:
            module.__class__ = PenalisedConv


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, bias: Tensor | None, stride: Any, padding: Any) -> Tensor:
        ctx.save_for_backward(features, weight)
        ctx.stride, ctx.padding = stride, padding
        return F.conv2d(features, weight, bias, stride, padding)

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor | None, ...]:
        (features, weight), stride, padding = ctx.saved_tensors, ctx.stride, ctx.padding
        if torch.is_grad_enabled():
            sides = zip(features.shape[2:], weight.shape[2:], stride, padding, strict=True)
            cut_off = [(side + 2 * pad - kernel) % step for side, kernel, step, pad in sides]
            return F.conv_transpose2d(slope, weight, None, stride, padding, cut_off), None, None, None, None
        gradients = torch.ops.aten.convolution_backward(
            slope, features, weight, [len(weight)], stride, padding, [1, 1], False, [0, 0], 1, ctx.needs_input_grad[:3]
        )
        return *gradients, None, None
