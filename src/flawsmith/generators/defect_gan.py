"""`defect-gan`: a GAN that paints a new defect and its mask onto the surface that it is given."""

from typing import ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from flawsmith.data.images import ImageSet
from flawsmith.generators.base import Settings
from flawsmith.generators.collapse import SAMPLES, has_collapsed
from flawsmith.generators.painter import Painter, Patch, soft_patch
from flawsmith.generators.transplant import feather_for, transplanted
from flawsmith.imaging.geometry import Size, blur
from flawsmith.networks.defect_generator import DefectGenerator
from flawsmith.painting.canvas import RIM, SIDE, from_canvas, to_canvas
from flawsmith.painting.donors import Donor
from flawsmith.painting.regrowth import growth, native_grain
from flawsmith.painting.windows import smooth_noise
from flawsmith.pretrained import frozen_stages
from flawsmith.seeds import random_stream
from flawsmith.training.budget import Budget
from flawsmith.training.loop import Curves, train
from flawsmith.training.projected import ProjectedLesson

VIEWS, FEWEST_VIEWS, MAX_STEPS = 600, 32, 5000
# Pixels are seen relative to the surface's mean, times this, so that exposure does not matter.
CONTRAST, SHADE_WEIGHT = 2.0, 4.0


class DefectGan(Painter):
    learns = True
    threaded: ClassVar[bool] = False

    def __init__(self, examples: ImageSet, settings: Settings) -> None:
        super().__init__(examples, settings)
        self.classes: list[str] = settings["classes"]
        self.networks["generator"] = DefectGenerator(SIDE, self.space.colours, len(self.classes))

    def fit(self, data: ImageSet, budget: Budget) -> dict[str, Curves]:
        super().fit(data, budget)
        surfaces, views, labels, conditions = self._views()

        def forge(generator: nn.Module, rows: Tensor) -> tuple[Tensor, Tensor]:
            change, mask = generator(surfaces[rows], labels[rows], conditions[rows])
            made = torch.cat([surfaces[rows] + mask * change, 2 * mask - 1], 1)
            # A pull towards the example's overall shade and area gives a right start, and leaves the shape free.
            return made, SHADE_WEIGHT * (made - views[rows]).mean((2, 3)).abs().mean()

        stages = frozen_stages(2, self.space.colours, self.device)
        lesson = ProjectedLesson(self.networks["generator"], forge, stages, views, labels)
        curves = train(lesson, budget.part("defects"), MAX_STEPS)

        @torch.no_grad()
        def collapsed(number: int) -> bool:
            rows = (labels == number).nonzero()[:SAMPLES, 0]
            surface = F.pad(surfaces[rows], (0, 0, 0, 0, 0, 1))  # its own variety must not count
            return has_collapsed(forge(self.networks["generator"], rows)[0] - surface, views[rows] - surface)

        self.settings["collapsed"] = [label for number, label in enumerate(self.classes) if collapsed(number)]
        return {"defects": curves}

    def render(self, donor: Donor, size: Size, ground: np.ndarray, rng: np.random.Generator) -> Patch:
        """The network gives shape and shade. Where the defect is larger than its canvas, real grain fills in."""
        level = ground.mean((0, 1)) + 0.05
        surface = self._tensor([_relative(to_canvas(ground, size), level)])
        label = torch.tensor([self.classes.index(donor.defect.label)], device=self.device)
        made = self.networks["generator"](surface, label, torch.tensor([_conditions(donor, size)], device=self.device))
        layers = from_canvas(torch.cat(made, 1)[0].permute(1, 2, 0).contiguous().cpu().numpy(), size)
        pixels, soft = ground + layers[..., :-1] * level / CONTRAST, layers[..., -1]
        if (enlargement := min(size) / (SIDE - 2 * RIM)) > 1.2 and donor.distinct:
            sigma = min(2.5, 0.6 * enlargement)
            light = float(level.mean() / (donor.surface.mean() + 0.05))
            pixels = pixels - ground + blur(ground, sigma) + light * native_grain(donor, sigma, ground, rng)
            soft = soft + 0.6 * soft * (1 - soft) * smooth_noise(soft.shape, 3, rng)
        return soft_patch(pixels, soft > 0.5, size, feather_for(donor, growth(donor, size)))

    def _views(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The few examples on many surfaces and in many shapes, so that the critic cannot learn them by heart."""
        surfaces, views, labels, conditions = [], [], [], []
        for number, label in enumerate(self.classes):
            rng = random_stream("views", label)
            for _ in range(max(FEWEST_VIEWS, min(VIEWS // len(self.classes), 8 * len(self.examples)))):
                donor, part, site = next(self.plans(label, None, rng))
                donor, ground = donor.flipped(site.flips), self.surface_at(part.pixels(), site)
                patch, level = transplanted(donor, site.size, ground, rng), ground.mean((0, 1)) + 0.05
                painted = ground + (patch.pixels.clip(0, 1) - ground) * patch.opacity[..., None]
                mask = blur(to_canvas(patch.mask.astype(np.float32)[..., None], site.size), 0.6)
                surfaces.append(_relative(to_canvas(ground, site.size), level))
                views.append(np.concatenate([_relative(to_canvas(painted, site.size), level), 2 * mask - 1], 2))
                labels.append(number)
                conditions.append(_conditions(donor, site.size))
        numbers = (torch.tensor(values, device=self.device) for values in (labels, conditions))
        return self._tensor(surfaces), self._tensor(views), next(numbers), next(numbers)

    def _tensor(self, canvases: list[np.ndarray]) -> Tensor:
        return torch.as_tensor(np.stack(canvases), device=self.device).permute(0, 3, 1, 2)


def _relative(pixels: np.ndarray, level: np.ndarray) -> np.ndarray:
    return CONTRAST * ((pixels + 0.05) / level - 1)


def _conditions(donor: Donor, size: Size) -> list[float]:
    return [*(2 * np.log(np.divide(size, 32))).tolist(), *(3.0 * donor.touches.ravel()).tolist()]
