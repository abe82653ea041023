"""`vae-gan`, and its halves `vae` and `gan`. They make FFT magnitudes; a real window of the class lends the phase."""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from flawsmith.data.signals import SignalSet, random_windows
from flawsmith.generators.base import Settings
from flawsmith.generators.collapse import SAMPLES, has_collapsed
from flawsmith.generators.waves import Wave, WaveMethod, waves_of
from flawsmith.networks.spectral import SpectrumCritic, SpectrumEncoder, SpectrumGenerator
from flawsmith.seeds import random_stream
from flawsmith.training.autoencoding import AutoencodingLesson
from flawsmith.training.budget import Budget
from flawsmith.training.loop import Curves, train
from flawsmith.vibration.spectra import MOST_BINS, Carriers, fft_magnitudes

VIEWS = 400


class VaeGan(WaveMethod):
    learns = True
    presets: ClassVar[dict[str, Settings]] = {
        "quick": {
            "widths": [32, 16, 16, 16],
            "hidden": 64,
            "latent": 32,
            "batch": 16,
            "rate": 1e-3,
            "steps": 1000,
            "decays": True,
        },
        "paper": {
            "widths": [256, 128, 64, 32],
            "hidden": 512,
            "latent": 100,
            "batch": 60,
            "rate": 2e-4,
            "steps": 500,
            "decays": False,
        },
    }

    def __init__(self, examples: SignalSet, settings: Settings) -> None:
        super().__init__(examples, settings)
        self.classes: list[str] = settings["classes"]
        self.shape = models, channels, bins = len(self.classes), settings["channels"], settings["bins"]
        self.networks["generator"] = SpectrumGenerator(*self.shape, settings["widths"], settings["latent"])
        if settings["encoder"]:
            self.networks["encoder"] = SpectrumEncoder(*self.shape, settings["hidden"], settings["latent"])
        # Each bin is scaled by the class's own mean there, so the networks need not learn the spectrum's outline.
        self.networks.register_buffer("usual", torch.ones(models, channels, bins))

    @classmethod
    def resolve(cls, data: SignalSet, given: Settings) -> Settings:
        first = data.items[0]
        return {"classes": data.defects, "channels": len(first.picked), "bins": min(MOST_BINS, first.window // 2)}

    def fit(self, data: SignalSet, budget: Budget) -> dict[str, Curves]:
        settings = self.settings
        drawn = (
            random_windows(data.by_class[label], VIEWS, random_stream("views", label))[0] for label in self.classes
        )
        spectra = torch.stack([self._spectra(windows) for windows in drawn], 1)
        self._usual.copy_(spectra.mean(0) + 1e-6)
        critic = (
            SpectrumCritic(*self.shape, settings["widths"][::-1], settings["hidden"]) if settings["critic"] else None
        )
        lesson = AutoencodingLesson(
            self.networks,
            critic and critic.to(self.device),
            _compressed(spectra / self._usual).flatten(1, 2),
            (len(self.classes), settings["latent"]),
            settings["batch"],
            settings["rate"],
            settings["decays"],
        )
        curves = train(lesson, budget.part("spectra"), settings["steps"])

        @torch.no_grad()
        def collapsed(number: int) -> bool:
            real = spectra[:SAMPLES, number]
            return has_collapsed(self._magnitudes(real, number), real)

        settings["collapsed"] = [label for number, label in enumerate(self.classes) if collapsed(number)]
        return {"spectra": curves}

    def make(self, label: str, count: int, rng: np.random.Generator) -> list[Wave]:
        windows, sources = random_windows(self.examples.by_class[label], count, rng)
        magnitudes = self._magnitudes(self._spectra(windows), self.classes.index(label)).transpose(1, 2).cpu().numpy()
        return waves_of(Carriers(np.stack(windows)).reshaped(np.arange(count), magnitudes), sources)

    def notes(self) -> list[str]:
        return [
            "The model makes magnitude spectra. Each waveform takes its phase, level and offset from a real window."
        ]

    def _magnitudes(self, real: Tensor, number: int) -> Tensor:
        """A new spectrum of one class for each real one."""
        models = len(self.classes)
        latents = torch.randn(len(real), models, self.settings["latent"], device=self.device)
        # A plain VAE samples its prior. The paper's generator always starts from an encoded real window.
        if self.settings["encoder"] and self.settings["critic"]:
            mean, log_variance = self.networks["encoder"](_compressed(real / self._usual[number]).repeat(1, models, 1))
            latents = mean + latents * (log_variance / 2).exp()
        return (
            _expanded(self.networks["generator"](latents).unflatten(1, (models, -1))[:, number]) * self._usual[number]
        )

    @property
    def _usual(self) -> Tensor:
        return self.networks.get_buffer("usual")

    def _spectra(self, windows: list[np.ndarray]) -> Tensor:
        return torch.as_tensor(fft_magnitudes(np.stack(windows)), device=self.device).transpose(1, 2)


def _compressed(relative: Tensor) -> Tensor:
    """Magnitudes relative to their mean, as values of about zero mean and unit spread."""
    return 3 * (relative.sqrt() - 1)


def _expanded(compressed: Tensor) -> Tensor:
    return (compressed / 3 + 1).clamp(min=0.02).square()
