"""Small generators in which the class and a noise vector set a scale and a shift for every layer."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

STYLE, LATENT = 64, 32
OPT = dict(
    norm="group",
    skip=True,
    noise=0.1,
    widths=(64, 64, 48, 32),
    double=False,
    field=1.0,
    out_gain=1.0,
    wrap=False,
    smooth=False,
    icnr=False,
    degrid=False,
    start=True,
    mbstd=False,
    onehot=1.0,
)


class Mapping(nn.Module):
    """Class, noise and any further conditions become a style vector."""

    def __init__(self, classes: int, conditions: int = 0) -> None:
        super().__init__()
        self.classes = classes
        inputs = LATENT + classes + conditions
        self.layers = nn.Sequential(nn.Linear(inputs, STYLE), nn.LeakyReLU(0.2), nn.Linear(STYLE, STYLE))

    def forward(self, labels: Tensor, *conditions: Tensor) -> Tensor:
        latent = torch.randn(len(labels), LATENT, device=labels.device)
        # The class is given the length of the noise, or the noise would drown it at first.
        one_hot = F.one_hot(labels, self.classes) * math.sqrt(LATENT) * OPT["onehot"]
        return F.leaky_relu(self.layers(torch.cat([latent, one_hot, *conditions], 1)), 0.2)


class StyledConv(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(
            inputs, outputs, 3, stride, 1, bias=False, padding_mode="circular" if OPT["wrap"] else "zeros"
        )
        self.style = nn.Linear(STYLE, 2 * outputs)
        self.noise = nn.Parameter(torch.full((outputs, 1, 1), OPT["noise"]) * torch.randn(outputs, 1, 1))
        self.norm = {
            "group": nn.GroupNorm(1, outputs, affine=False),
            "none": nn.Identity(),
            "batch": nn.BatchNorm2d(outputs, affine=False),
            "inst": nn.GroupNorm(outputs // 4, outputs, affine=False),
        }[OPT["norm"]]
        if OPT["norm"] == "none":
            nn.init.kaiming_normal_(self.conv.weight, 0.2)

    def forward(self, features: Tensor, style: Tensor) -> Tensor:
        features = self.conv(features)
        dtype = features.dtype
        features = self.norm(features).to(dtype)
        scale, shift = self.style(style)[:, :, None, None].chunk(2, 1)
        noise = torch.randn_like(features[:, :1])
        features = torch.addcmul(torch.addcmul(shift, features, 1 + scale), noise, self.noise.to(dtype))
        return F.leaky_relu(features, 0.2)


def doubled(features: Tensor) -> Tensor:
    if OPT["smooth"]:
        return F.interpolate(features, scale_factor=2.0, mode="bilinear")
    return F.interpolate(features, scale_factor=2.0)


class StyledGenerator(nn.Module):
    """Grows a noise field sixteenfold into an image of `size`."""

    def __init__(self, size: tuple[int, int], channels: int, classes: int) -> None:
        super().__init__()
        widths = OPT["widths"]
        self.size, self.mapping = size, Mapping(classes)
        self.start = nn.Parameter(torch.zeros(widths[0], *(math.ceil(side / 16) for side in size)))
        self.layers = nn.ModuleList(StyledConv(i, o) for i, o in zip((widths[0], *widths), widths, strict=False))
        self.extra = nn.ModuleList(StyledConv(o, o) for o in widths[:3]) if OPT["double"] else None
        self.output = nn.Conv2d(
            widths[-1], 4 * channels, 3, padding=1, padding_mode="circular" if OPT["wrap"] else "zeros"
        )
        if OPT["icnr"]:
            self.output.weight.data[:] = self.output.weight.data[:1].clone()
            self.output.bias.data.zero_()
        self.tone = nn.Linear(STYLE, 2 * channels)
        nn.init.zeros_(self.tone.weight)
        self.output.weight.data *= OPT["out_gain"]

    def forward(self, labels: Tensor) -> Tensor:
        style = self.mapping(labels)
        features = self.start * OPT["start"] + OPT["field"] * torch.randn(
            len(labels), *self.start.shape, device=labels.device
        )
        features = features.contiguous(memory_format=torch.channels_last)
        for depth, layer in enumerate(self.layers):
            features = layer(doubled(features) if depth else features, style)
            if self.extra and depth < 3:
                features = self.extra[depth](features, style)
        out = self.output(features).float()
        if OPT["degrid"]:
            out = out - out.mean((2, 3), keepdim=True) + out.mean((1, 2, 3), keepdim=True)
        images = F.pixel_shuffle(out, 2)[..., : self.size[0], : self.size[1]].float()
        if OPT["skip"]:
            contrast, brightness = self.tone(style).float()[:, :, None, None].chunk(2, 1)
            images = images * contrast.sigmoid() + brightness
        return torch.tanh(images) * 1.05


class StyledUNet(nn.Module):
    """Maps images to images of the same size, working at a half, a quarter and an eighth of it."""

    def __init__(self, inputs: int, outputs: int, classes: int, conditions: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.mapping = Mapping(classes, conditions)
        self.multiple = 2 ** len(widths)
        steps = list(zip(widths, widths[1:], strict=False))
        self.first = StyledConv(4 * inputs, widths[0])
        self.down = nn.ModuleList(StyledConv(narrow, wide, stride=2) for narrow, wide in steps)
        self.up = nn.ModuleList(StyledConv(wide, narrow) for narrow, wide in reversed(steps))
        self.last = StyledConv(widths[0], widths[0])
        self.output = nn.Conv2d(widths[0], 4 * outputs, 3, padding=1)

    def forward(self, images: Tensor, labels: Tensor, *conditions: Tensor) -> Tensor:
        style = self.mapping(labels, *conditions)
        height, width = images.shape[2:]
        if height % self.multiple or width % self.multiple:
            images = F.pad(images, (0, -width % self.multiple, 0, -height % self.multiple), mode="replicate")
        features = self.first(F.pixel_unshuffle(images, 2).contiguous(memory_format=torch.channels_last), style)
        skipped = []
        for layer in self.down:
            skipped.append(features)
            features = layer(features, style)
        for layer in self.up:
            features = doubled(layer(features, style)) + skipped.pop()
        return F.pixel_shuffle(self.output(self.last(features, style)), 2)[..., :height, :width].float()
