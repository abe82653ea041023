"""Time to a usable generator: KID on 64-pixel steel, against the test images, on DINOv2-small features.

usage: steel.py NEU_STEEL [NAME=SECONDS ...]

NEU_STEEL holds train/JPEGImages and test/JPEGImages of NEU-DET. A NAME is a method, a method:preset, or
lightweight-gan. Each time covers the whole command, start-up included.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import flawsmith, print_table, python
from PIL import Image

import flawsmith as library

SIDE, SAMPLES_PER_CLASS = 64, 100
DEFAULT_RUNS = ("projected-gan=60", "dcgan=600", "lightweight-gan=600")


def sort_into_classes(source: Path, target: Path) -> Path:
    for path in (source / "JPEGImages").iterdir():
        (folder := target / path.stem.rpartition("_")[0]).mkdir(parents=True, exist_ok=True)
        Image.open(path).convert("L").resize((SIDE, SIDE), Image.Resampling.BOX).save(folder / f"{path.stem}.png")
    return target


def sample(name: str, seconds: str, train: Path, out: Path) -> str:
    """Train, write samples to `out`, and return the number of steps."""
    if name == "lightweight-gan":
        count = SAMPLES_PER_CLASS * len(list(train.iterdir()))
        return python(Path(__file__).with_name("peer_lightweight_gan.py"), train, out, seconds, count).output.split()[
            -1
        ]
    method, _, preset = name.partition(":")
    model = out.with_name(f"{out.name}-model")
    flawsmith("fit", train, "-o", model, "--method", method, "--time", seconds, "--preset", preset or "quick")
    flawsmith("generate", model, "-o", out, "--per-class", SAMPLES_PER_CLASS)
    return " + ".join(map(str, json.loads((model / "generator.json").read_text())["steps"].values()))


def rows(source: Path, runs: list[str], work: Path) -> Iterator[tuple]:
    train, test = (library.load(sort_into_classes(source / split, work / split)) for split in ("train", "test"))
    for number, (name, seconds) in enumerate(run.split("=") for run in runs):
        steps = sample(name, seconds, work / "train", work / str(number))
        samples = library.load(work / str(number))
        scores, copies = library.score(test, samples), library.score(train, samples)["near_copies"]
        yield name, seconds, steps, f"{scores['kid']:.1f}", f"{scores['coverage']:.2f}", f"{copies:.1%}"
    scores = library.score(test, train)
    yield "real training images", "", "", f"{scores['kid']:.1f}", f"{scores['coverage']:.2f}", ""


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measured = rows(Path(sys.argv[1]), sys.argv[2:] or list(DEFAULT_RUNS), Path(scratch))
        print_table(("Generator", "Seconds", "Steps", "KID", "Coverage", "Near-copies"), measured)
