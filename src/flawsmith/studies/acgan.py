"""The engine-blade paper: GoogLeNet on raw, affine and ACGAN data, and the samples' likeness to the originals."""

import json
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from flawsmith import team
from flawsmith.data.images import ImageItem, ImageSet, pixel_space, thumbnails
from flawsmith.data.splits import Split
from flawsmith.generators.conv_gan import ConvGan
from flawsmith.generators.model import fit_model, resolve_settings
from flawsmith.imaging import codec
from flawsmith.imaging.geometry import resize
from flawsmith.imaging.preparation import cleaned
from flawsmith.judges.googlenet import GoogLeNetJudge
from flawsmith.metrics.pairs import ssim
from flawsmith.report.pictures import curve_points, lines_figure, strip_uri, strips_figure
from flawsmith.seeds import derive_seed, random_stream
from flawsmith.studies.gan_bench import SHOWN, whole_images
from flawsmith.studies.notebook import Notebook
from flawsmith.training.budget import Budget
from flawsmith.training.device import best_device, seeded
from flawsmith.training.pace import time_steps

TITLE = "ACGAN with pre-augmentation"
IMAGES, PER_IMAGE, SEEDS, LOOKS, TIMED_STEPS = 210, 20, 3, 6, 4
JUDGES_SHARE, GAN_SHARE, MOST_HELD, COMPARED = 0.55, 0.9, 100, 40
JUDGES = {"quick": {"size": [64, 64], "batch": 24}, "paper": {"size": [224, 224], "batch": 64}}
BOTH = "Affine and ACGAN"  # the paper adds its samples to the pre-augmented set
PUBLISHED = {"Raw": "86.2%", "Affine": "", "ACGAN": "", BOTH: "94.5%"}
# Below this SSIM to the nearest original, a sample is a new image.
NEW, LEAST_NOISE = 0.9, 0.01


def run(data: ImageSet, test: ImageSet | None, notebook: Notebook) -> None:
    bench = _Bench(notebook, whole_images(data, test, IMAGES, notebook.seed))
    steps, seconds = notebook.once("steps", bench.plan_steps)
    bench.fit_generator(seconds)
    gan = notebook.once("generator", bench.describe_generator)
    runs = notebook.arms(
        {f"{arm}/{seed}": partial(bench.classify, arm, seed, steps) for arm in PUBLISHED for seed in range(SEEDS)}
    )
    found = {arm: [runs[f"{arm}/{seed}"] for seed in range(SEEDS)] for arm in PUBLISHED}
    accuracy = {arm: np.array([own["accuracy"] for own in seeds]) for arm, seeds in found.items()}  # seed, look, (x, y)
    final = {arm: own[:, -1, 1] for arm, own in accuracy.items()}
    rows = [
        [arm, f"{own.mean():.1%}", f"{own.min():.1%} to {own.max():.1%}", PUBLISHED[arm]] for arm, own in final.items()
    ]
    notebook.table("GoogLeNet's mean per-class accuracy", ["Data", "Mean", f"Of {SEEDS} seeds", "Paper"], rows)
    likeness = [[label, *(f"{value:.3f}" for value in own)] for label, own in gan["ssim"].items()]
    header = ["Class", "To a random original", "To the most similar one", "One original to another"]
    notebook.table("Mean SSIM of the samples", header, likeness, "Lower is more diverse, and also less faithful.")
    for rival in ("Raw", "Affine"):
        _weigh(notebook, f"ACGAN data beats {rival.lower()} data", final[BOTH], final[rival])
    early = {arm: own[:, : LOOKS // 2, 1].mean(1) for arm, own in accuracy.items()}
    _weigh(notebook, "With ACGAN data it learns sooner than with raw data", early[BOTH], early["Raw"])
    nearest = max(own[1] for own in gan["ssim"].values())
    notebook.claim(
        "The samples are not copies", NEW - nearest, 0, f"SSIM to the most similar original {nearest:.2f} at most"
    )
    notebook.figures |= gan["figures"] | {
        "GoogLeNet during training": lines_figure(
            {
                "accuracy on held-out images": {arm: own.mean(0).tolist() for arm, own in accuracy.items()},
                "loss": {arm: np.mean([own["loss"] for own in seeds], 0).tolist() for arm, seeds in found.items()},
            }
        )
    }
    side, batch = bench.judge["size"][0], bench.judge["batch"]
    notebook.notes.append(
        f"ACGAN took {gan['steps']:,} steps on {len(bench.train)} images. GoogLeNet took {steps} steps of batch "
        f"{batch} at {side} pixels, with no online augmentation, and was scored on {len(bench.held)} images."
    )


def _weigh(notebook: Notebook, text: str, ours: np.ndarray, theirs: np.ndarray) -> None:
    noise = max(LEAST_NOISE, 2 * float(np.std(ours - theirs, ddof=1)) / len(ours) ** 0.5)
    notebook.claim(text, float(np.mean(ours - theirs)), noise, f"{ours.mean():.1%}, against {theirs.mean():.1%}")


class _Bench:
    """Every arm, and the held-out images too, get the paper's clean-up."""

    def __init__(self, notebook: Notebook, split: Split) -> None:
        self.notebook, self.train, self.space = notebook, split.train, pixel_space(split.train.items)
        self.settings = resolve_settings("acgan", self.train, notebook.preset)
        self.judge = json.loads(json.dumps(GoogLeNetJudge.resolve(self.train))) | JUDGES[notebook.preset]
        self.held = split.held.having(map(self._cleaned, split.held.at_most(MOST_HELD).items))

    def fit_generator(self, reserved: float) -> None:
        """It leaves the `reserved` seconds to GoogLeNet."""
        budget = self.notebook.budget.lasting("acgan", GAN_SHARE * (self.notebook.budget.seconds_left - reserved))
        self._model = fit_model(
            "acgan", self.train, replace(budget, joint=True), self.notebook.seed, self.notebook.preset
        )

    def describe_generator(self) -> dict[str, Any]:
        size, rng = tuple(self.settings["canvas"]), random_stream("pairs")
        likeness, strips = {}, {}
        for label, items in self.train.by_class.items():
            if made := [item for item in self._added["ACGAN"] if item.label == label][:COMPARED]:
                real = thumbnails(list(map(self._cleaned, items[:COMPARED])), self.space, size)
                samples = thumbnails(made, self.space, size)
                table = np.array([[ssim(sample, original) for original in real] for sample in samples])
                among = np.mean(list(map(ssim, real, np.roll(real, rng.integers(1, max(2, len(real))), 0))))
                likeness[label] = [table.mean(), table.max(1).mean(), among]
                strips[label] = strip_uri(samples[:SHOWN, ..., : self.space.colours])
        first = [items[0] for items in self.train.by_class.values() if items][:SHOWN]
        stages = {"Raw": first, "Cleaned up": list(map(self._cleaned, first))}
        stages["Pre-augmented"] = [self._varied(item, 0) for item in first]
        prepared = {name: thumbnails(own, self.space, size)[..., : self.space.colours] for name, own in stages.items()}
        figures = {
            "Preparing the images": strips_figure({name: strip_uri(own) for name, own in prepared.items()}),
            "Samples": strips_figure(strips),
            "ACGAN's losses": lines_figure({"loss": curve_points(self._model.curves["picture"])}),
        }
        return {"ssim": likeness, "figures": figures, "steps": self._model.steps["picture"]}

    def plan_steps(self) -> tuple[int, float]:
        """GoogLeNet's steps, and the seconds that all its runs will take."""
        judge = GoogLeNetJudge(self.judge)
        (each, _), began = time_steps(partial(judge.fit_network, self.held), TIMED_STEPS), time.monotonic()
        judge.network_accuracy(self.held)
        looks, runs = LOOKS * (time.monotonic() - began), math.ceil(SEEDS * len(PUBLISHED) / team.size())
        steps = int(
            np.clip((JUDGES_SHARE * self.notebook.budget.seconds_left / runs - looks) / each, LOOKS, judge.full_steps)
        )
        self.notebook.announce(seconds := runs * (steps * each + looks))
        return steps, seconds

    def classify(self, arm: str, seed: int, steps: int) -> dict[str, Any]:
        data = self.train.having([*map(self._cleaned, self.train.items), *self._added[arm]])
        accuracy, moments = [], {round(steps * look / LOOKS) for look in range(1, LOOKS + 1)}

        def look(step: int) -> None:
            if step in moments:
                accuracy.append((step, judge.network_accuracy(self.held)))

        with seeded(derive_seed(self.notebook.seed, "judge", seed), best_device()):
            judge = GoogLeNetJudge(self.judge | {"augments": False})
            curves = judge.fit_network(data, Budget(steps=steps, stage=f"GoogLeNet/{arm}/seed {seed + 1}"), look)
        return {"accuracy": accuracy, "loss": curve_points(curves)["loss"]}

    @cached_property
    def _added(self) -> dict[str, Sequence[ImageItem]]:
        """The samples are taken from the canvas, since restoring real texture would undo the clean-up."""
        gan, labels = cast(ConvGan, self._model.method), [item.label for item in self.train.items]
        pictures = (own for turn in range(PER_IMAGE) for own in gan.canvases(labels, derive_seed("samples", turn)))
        made = list(map(self._item, pictures, labels * PER_IMAGE))
        varied = [self._varied(item, turn) for turn in range(PER_IMAGE) for item in self.train.items]
        return {"Raw": [], "Affine": varied, "ACGAN": made, BOTH: varied + made}

    def _cleaned(self, item: ImageItem) -> ImageItem:
        return self._item(cleaned(self.space.to_unit(item.preview()), self.settings["smoothing"]), item.label)

    def _varied(self, item: ImageItem, turn: int) -> ImageItem:
        return self._item(
            cast(ConvGan, self._model.method).view(item, random_stream(item.name, turn), 0.75), item.label
        )

    def _item(self, unit: np.ndarray, label: str) -> ImageItem:
        like = codec.Encoding(tuple(self.judge["size"]), self.space.channels, self.train.items[0].encoding.bits, "TIFF")
        return ImageItem(
            name="", content=codec.encode(self.space.to_stored(resize(unit, like.size), like), like), label=label
        )
