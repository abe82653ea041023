"""Small generators in which the class and a noise vector set a scale and a shift for every layer."""

import math
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

STYLE, LATENT = 64, 32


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
        one_hot = F.one_hot(labels, self.classes) * math.sqrt(LATENT)
        return F.leaky_relu(self.layers(torch.cat([latent, one_hot, *conditions], 1)), 0.2)


class StyledConv(nn.Module):
    """With `wraps`, opposite edges meet, so that the layer cannot tell where in the frame it is."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1, wraps: bool = False) -> None:
        super().__init__()
        self.wraps = wraps
        self.conv = nn.Conv2d(inputs, outputs, 3, stride, 0 if wraps else 1, bias=False)
        self.norm = nn.BatchNorm2d(outputs, affine=False)
        self.style = nn.Linear(STYLE, 2 * outputs)
        self.noise = nn.Parameter(0.1 * torch.randn(outputs, 1, 1))

    def forward(self, features: Tensor, style: Tensor) -> Tensor:
        if self.wraps:
            features = F.pad(features, (1, 1, 1, 1), mode="circular").contiguous(memory_format=torch.channels_last)
        features = self.norm(self.conv(features))
        scale, shift = self.style(style)[:, :, None, None].chunk(2, 1)
        noise = torch.randn_like(features[:, :1])
        features = torch.addcmul(torch.addcmul(shift, features, 1 + scale), noise, self.noise.to(features.dtype))
        return F.leaky_relu(features, 0.2)


class PixelOutput(nn.Module):
    """Doubles the size by a pixel shuffle. The four places of a block get one mean, or they would draw a grid."""

    def __init__(self, inputs: int, channels: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, 4 * channels, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        blocks = self.conv(features).float()
        means = blocks.mean((2, 3)).unflatten(1, (-1, 4))
        return F.pixel_shuffle(blocks - (means - means.mean(2, keepdim=True)).flatten(1)[..., None, None], 2)


def doubled(features: Tensor) -> Tensor:
    return F.interpolate(features, scale_factor=2.0)


class StyledGenerator(nn.Module):
    """Grows a noise field sixteenfold into an image of `size`.

    Only for parts in a `fixed` place does it know where it is. Otherwise it would put every defect in one spot.
    """

    WIDTHS = (64, 64, 64, 48, 32)
    shades: Tensor

    def __init__(self, size: tuple[int, int], channels: int, classes: int, fixed: bool, breadth: int = 1) -> None:
        super().__init__()
        self.size, self.mapping = size, Mapping(classes)
        widths = [breadth * width for width in self.WIDTHS]
        self.field = (widths[0], *(math.ceil(side / 16) for side in size))
        self.start = nn.Parameter(torch.randn(self.field) if fixed else torch.zeros(widths[0], 1, 1))
        steps = enumerate(pairwise(widths))
        self.layers = nn.ModuleList(StyledConv(*widths, wraps=depth < 3 and not fixed) for depth, widths in steps)
        self.output = PixelOutput(widths[-1], channels)
        self.tone = nn.Linear(STYLE, 2 * channels)
        nn.init.zeros_(self.tone.weight)
        self.register_buffer("shades", torch.zeros(classes, channels))

    def forward(self, labels: Tensor) -> Tensor:
        style = self.mapping(labels)
        features = self.start + torch.randn(len(labels), *self.field, device=labels.device)
        features = features.contiguous(memory_format=torch.channels_last)
        for depth, layer in enumerate(self.layers):
            features = layer(doubled(features) if depth else features, style)
        contrast, brightness = self.tone(style).float()[:, :, None, None].chunk(2, 1)
        brightness = brightness + self.shades[labels, :, None, None]
        images = self.output(features)[..., : self.size[0], : self.size[1]] * contrast.sigmoid() + brightness
        # A little past the range, so that pure black and white can be reached.
        return 1.05 * torch.tanh(images)


class ByMode(nn.Module):
    """A generator that knows several modes of each class, and draws one by its share of the real examples."""

    shares: Tensor

    def __init__(self, generator: nn.Module, classes: int, modes: int) -> None:
        super().__init__()
        self.generator = generator
        self.register_buffer("shares", torch.ones(classes, modes))

    def forward(self, labels: Tensor) -> Tensor:
        return self.generator(labels * self.shares.shape[1] + self.shares[labels].multinomial(1)[:, 0])


class StyledUNet(nn.Module):
    """Maps images to images of the same size, working at a half, a quarter and an eighth of it."""

    def __init__(self, inputs: int, outputs: int, classes: int, conditions: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.mapping = Mapping(classes, conditions)
        self.multiple = 2 ** len(widths)
        steps = list(pairwise(widths))
        self.first = StyledConv(4 * inputs, widths[0])
        self.down = nn.ModuleList(StyledConv(narrow, wide, stride=2) for narrow, wide in steps)
        self.up = nn.ModuleList(StyledConv(wide, narrow) for narrow, wide in reversed(steps))
        self.last = StyledConv(widths[0], widths[0])
        self.output = PixelOutput(widths[0], outputs)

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
        return self.output(self.last(features, style))[..., :height, :width]
