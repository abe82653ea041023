"""The list of methods. Reading it imports none of them."""

import difflib
import importlib
from dataclasses import dataclass, field
from typing import Any

from flawsmith.errors import InputError
from flawsmith.generators import published

WHOLE_IMAGES, ANNOTATED, SIGNALS = ("classes",), ("masks", "boxes"), ("signals",)
TASK_NAMES = {"classes": "class folders", "masks": "masks", "boxes": "boxes", "signals": "vibration"}


@dataclass(frozen=True)
class Entry:
    name: str
    path: str  # module:class, inside this package
    tasks: tuple[str, ...]
    summary: str
    settings: dict[str, Any] = field(default_factory=dict)
    presets: published.Presets = field(default_factory=dict)  # in place of the class's own

    def load(self) -> Any:
        module, _, name = self.path.partition(":")
        return getattr(importlib.import_module(f"flawsmith.generators.{module}"), name)


def _conv_gan(name: str, summary: str, presets: published.Presets) -> Entry:
    return Entry(name, "conv_gan:ConvGan", WHOLE_IMAGES, summary, presets=presets)


REGISTRY = [
    Entry("auto", "mixture:Mixture", tuple(TASK_NAMES), "A mix for each class. `augment` searches for the best."),
    Entry("remix", "remix:Remix", WHOLE_IMAGES + ANNOTATED, "Real images reshaped and relit, as each class allows."),
    Entry("projected-gan", "projected_gan:ProjectedGan", WHOLE_IMAGES, "A GAN that learns whole images in a minute."),
    Entry("classic", "classic:Classic", WHOLE_IMAGES, "Real images cropped, flipped, turned and relit."),
    _conv_gan("fitted-wgan", "The published WGAN-GP on fitted noise, with SRCNN.", published.FITTED_WGAN),
    _conv_gan("cbam-dcgan", "The published DCGAN with residual attention blocks.", published.CBAM_DCGAN),
    _conv_gan("acgan", "The published ACGAN, with its clean-up and pre-augmentation.", published.ACGAN),
    _conv_gan("dcgan", "The textbook DCGAN, as a baseline.", published.DCGAN),
    _conv_gan("wgan", "Wasserstein loss with clipped weights, as a baseline.", published.WGAN),
    _conv_gan("wgan-gp", "Wasserstein loss with a gradient penalty, as a baseline.", published.WGAN_GP),
    _conv_gan("cgan", "The class as an input of both networks, as a baseline.", published.CGAN),
    _conv_gan("sagan", "Self-attention, spectral norm and the hinge loss, as a baseline.", published.SAGAN),
    _conv_gan("began", "An autoencoder as the critic, followed by SRCNN.", published.BEGAN),
    Entry("transplant", "transplant:Transplant", ANNOTATED, "Real defects moved to other parts, relit and regrown."),
    Entry("defect-gan", "defect_gan:DefectGan", ANNOTATED, "A GAN that paints a defect and its mask on a clean part."),
    Entry("paste", "paste:Paste", ANNOTATED, "Real defects copied as they are, as a baseline.", {"resizes": False}),
    Entry("classic", "classic_annotated:AnnotatedClassic", ANNOTATED, "Whole images varied, with their labels."),
    Entry("transfer", "transfer:Transfer", SIGNALS, "A fault carried to the speeds and loads of the healthy data."),
    Entry("surrogate", "surrogate:Surrogate", SIGNALS, "New waves with a real spectrum and envelope spectrum."),
    Entry("recut", "recut:Recut", SIGNALS, "Overlapping windows of the real recordings."),
    Entry("vae-gan", "vae_gan:VaeGan", SIGNALS, "The published VAE-GAN on spectra.", {"encoder": True, "critic": True}),
    Entry("vae", "vae_gan:VaeGan", SIGNALS, "Its VAE alone, as a baseline.", {"encoder": True, "critic": False}),
    Entry("gan", "vae_gan:VaeGan", SIGNALS, "Its GAN alone, as a baseline.", {"encoder": False, "critic": True}),
    Entry("smote", "smote:Smote", SIGNALS, "Spectra between neighbouring windows, as a baseline."),
]
# Every GAN for whole images can also learn crops of defects.
REGISTRY += [
    Entry(entry.name, "crop_gan:CropGan", ANNOTATED, entry.summary, {"gan": entry.name})
    for entry in REGISTRY
    if entry.tasks == WHOLE_IMAGES and entry.name != "classic"
]


def find_method(name: str, task: str) -> Entry:
    suitable = {entry.name: entry for entry in REGISTRY if task in entry.tasks}
    if name in suitable:
        return suitable[name]
    known = any(entry.name == name for entry in REGISTRY)
    cause = f"does not work on {TASK_NAMES[task]}" if known else "no such method"
    guess = "".join(f" Did you mean {close}?" for close in difflib.get_close_matches(name, suitable, 1) if not known)
    raise InputError(f"--method {name}: {cause}.{guess} For this data, choose from: {', '.join(suitable)}.")


def methods() -> list[dict[str, Any]]:
    """Every method's `name`, `summary`, and the kinds of `data` that it takes."""
    listed: dict[str, dict[str, Any]] = {}
    for entry in REGISTRY:
        listed.setdefault(entry.name, {"name": entry.name, "data": [], "summary": entry.summary})
        listed[entry.name]["data"] += [TASK_NAMES[task] for task in entry.tasks]
    return list(listed.values())
