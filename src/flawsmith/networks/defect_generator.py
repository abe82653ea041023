"""Paints a defect and its mask together, given the clean surface under it."""

import torch
from torch import Tensor, nn

from flawsmith.networks.styled import StyledUNet

CONDITIONS = 6  # log height and width, and which of the image's four edges it touches


class DefectGenerator(nn.Module):
    rim: Tensor

    def __init__(self, side: int, colours: int, classes: int) -> None:
        super().__init__()
        self.network = StyledUNet(colours + 2, colours + 1, classes, CONDITIONS, (32, 48, 64))
        ramp = torch.linspace(-1, 1, side)
        self.register_buffer("rim", torch.hypot(ramp[:, None], ramp)[None, None], persistent=False)

    def forward(self, surface: Tensor, labels: Tensor, conditions: Tensor) -> tuple[Tensor, Tensor]:
        """What to add to the surface, and where: a mask from 0 to 1."""
        count, _, side, _ = surface.shape
        coarse = torch.randn(count, 1, side // 8, side // 8, device=surface.device)
        noise = coarse.repeat_interleave(8, 2).repeat_interleave(8, 3)
        output = self.network(torch.cat([surface, noise, self.rim.expand(count, -1, -1, -1)], 1), labels, conditions)
        # The mask starts as a disc, so that there is something to learn from at the first step.
        return output[:, :-1], torch.sigmoid(4 * output[:, -1:] + 8 * (0.65 - self.rim))
