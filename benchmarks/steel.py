"""Time to a usable generator: KID on 64-pixel steel, against the test images, on DINOv2-small features.

usage: steel.py NEU_STEEL WORK [NAME=SECONDS ...]

NEU_STEEL holds train/JPEGImages and test/JPEGImages of NEU-DET. A NAME is a method, a method:preset, or
lightweight-gan. Each time covers the whole command, start-up included. Samples stay in the folder WORK, and a run
whose samples are there is only scored.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from common import flawsmith, print_table, python
from PIL import Image
from sklearn.linear_model import LogisticRegression

import flawsmith as library
from flawsmith.data.dataset import DataSet
from flawsmith.data.images import pixel_space
from flawsmith.metrics.features import embed

SIDE, SAMPLES_PER_CLASS = 64, 100
PAPERS = ("dcgan=300", "fitted-wgan=300", "cbam-dcgan=300", "acgan=300")
DEFAULT_RUNS = ("projected-gan=60", *PAPERS, "dcgan=600", "lightweight-gan=600")


def sort_into_classes(source: Path, target: Path) -> Path:
    for path in () if target.exists() else (source / "JPEGImages").iterdir():
        (folder := target / path.stem.rpartition("_")[0]).mkdir(parents=True, exist_ok=True)
        Image.open(path).convert("L").resize((SIDE, SIDE), Image.Resampling.BOX).save(folder / f"{path.stem}.png")
    return target


def sample(name: str, seconds: str, train: Path, out: Path) -> str:
    """Train, write samples to `out`, and return the number of steps."""
    if name == "lightweight-gan":
        count, steps = SAMPLES_PER_CLASS * len(list(train.iterdir())), out.with_name(f"{out.name}-steps")
        if not steps.exists():
            run = python(Path(__file__).with_name("peer_lightweight_gan.py"), train, out, seconds, count)
            steps.write_text(run.output.split()[-1])
        return steps.read_text()
    (method, _, preset), model = name.partition(":"), out.with_name(f"{out.name}-model")
    if not out.exists():
        flawsmith("fit", train, "-o", model, "--method", method, "--time", seconds, "--preset", preset or "quick")
        flawsmith("generate", model, "-o", out, "--per-class", SAMPLES_PER_CLASS)
    return " + ".join(map(str, json.loads((model / "generator.json").read_text())["steps"].values()))


def labelled_features(data: DataSet) -> tuple:
    return embed(data.items, "dinov2-small", pixel_space(data.items)), [item.label for item in data.items]


def rows(source: Path, work: Path, runs: list[str]) -> Iterator[tuple]:
    train, test = (library.load(sort_into_classes(source / split, work / split)) for split in ("train", "test"))
    classifier = LogisticRegression(max_iter=1000).fit(*labelled_features(train))
    for name, seconds in (run.split("=") for run in runs):
        steps = sample(name, seconds, work / "train", out := work / f"{name.replace(':', '-')}-{seconds}")
        samples = library.load(out)
        scores, copies = library.score(test, samples), library.score(train, samples)["near_copies"]
        right = f"{classifier.score(*labelled_features(samples)):.0%}" if samples.classes == train.classes else ""
        yield name, seconds, steps, f"{scores['kid']:.1f}", f"{scores['coverage']:.2f}", right, f"{copies:.1%}"
    scores = library.score(test, train)
    right = f"{classifier.score(*labelled_features(test)):.0%}"
    yield "real images", "", "", f"{scores['kid']:.1f}", f"{scores['coverage']:.2f}", right, ""


if __name__ == "__main__":
    measured = rows(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:] or list(DEFAULT_RUNS))
    print_table(("Generator", "Seconds", "Steps", "KID", "Coverage", "Right class", "Near-copies"), measured)
