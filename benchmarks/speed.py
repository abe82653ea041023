"""The speed and memory targets, but for those of scale.py and gpu.py. The races take half an hour.

usage: speed.py DATA [PART ...]

DATA holds the folders that docs/benchmarks.md names. The parts are listed in PARTS.
"""

import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
import soundfile
import torch
from common import flawsmith, print_table, python
from efficiency import overhead_rows, step_rows
from peers import oversampler_rows, score_rows
from steel import race_rows

import flawsmith as library
from flawsmith.imaging import codec
from flawsmith.networks.spectral import Doubling

PAINTED, INSPECTED, RATE = 500, 10_000, 51_200
Rows = Iterator[tuple[str, str, str]]


def seconds_of(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def help_rows(data: Path, work: Path) -> Rows:
    seconds = statistics.median(flawsmith("--help").seconds for _ in range(7))
    yield "`--help`", f"{seconds:.2f} s", "0.3 s"


def painting_rows(data: Path, work: Path) -> Rows:
    """The floor decodes, encodes and writes each sample's background with the same codec, in one plain loop."""
    for name in ("ball-screw", "magnetic-tile"):
        for method, limit in (("transplant", 2), ("defect-gan", 4)):
            model, out = library.fit(data / name / "train", method=method, steps=20), work / f"{name}-{method}"
            began = time.perf_counter()
            made = library.generate(model, out, per_class=PAINTED // len(model.method.examples.defects))
            ours, began = time.perf_counter() - began, time.perf_counter()
            for number, item in enumerate(made.items):
                path = item.sources[-1].content
                (out / f"{number}.floor").write_bytes(codec.encode(codec.decode(path), codec.read_encoding(path)))
            ratio = ours / (time.perf_counter() - began)
            yield (
                f"`generate`, {method}, {name}",
                f"{1000 * ours / len(made):.1f} ms an image, {ratio:.1f}× the floor",
                f"{limit}×",
            )


def inspect_rows(data: Path, work: Path) -> Rows:
    rng, root = np.random.default_rng(0), work / "yolo"
    for folder in ("images", "labels"):
        (root / folder).mkdir(parents=True)
    (root / "data.yaml").write_text("names: [pit, chip, crack]")
    pictures = [
        cv2.imencode(".jpg", cv2.resize(rng.integers(255, size=(60, 80, 3), dtype="u1"), (640, 480)))[1]
        for _ in range(500)
    ]
    for number in range(INSPECTED):
        pictures[number % len(pictures)].tofile(root / f"images/{number}.jpg")
        lines = (f"{rng.integers(3)} {rng.uniform(0.2, 0.8):.6f} {rng.uniform(0.2, 0.8):.6f} 0.1 0.1" for _ in range(3))
        (root / f"labels/{number}.txt").write_text("\n".join(lines))
    peer = "import sys, supervision; supervision.DetectionDataset.from_yolo(*sys.argv[1:])"
    paths = [root / name for name in ("images", "labels", "data.yaml")]
    ours, theirs = np.median(
        [(flawsmith("inspect", root).seconds, python("-c", peer, *paths).seconds) for _ in range(5)], 0
    )
    yield "`inspect`, 10,000 YOLO images", f"{ours:.2f} s; supervision {theirs:.2f} s, so {ours / theirs:.2f}×", "0.5×"
    shutil.rmtree(root)


def vae_gan_rows(data: Path, work: Path) -> Rows:
    train = data / "hit-bearing/train"
    yield (
        "`fit`, vae-gan, six faults",
        f"{flawsmith('fit', train, '-o', work / 'vae', '--method', 'vae-gan').seconds:.0f} s",
        "60 s",
    )
    loaded, steps = library.load(train), 200
    library.fit(loaded, method="vae-gan", steps=5)
    together = seconds_of(lambda: library.fit(loaded, method="vae-gan", steps=steps))
    singles = [loaded.having(loaded.by_class[label]) for label in loaded.defects]
    # A single model has no groups, so it gets torch's own transposed convolution.
    with mock.patch.object(Doubling, "forward", torch.nn.ConvTranspose2d.forward):
        apart = seconds_of(lambda: [library.fit(one, method="vae-gan", steps=steps, window=2000) for one in singles])
    yield "The six together, against one after another", f"{apart / together:.1f}× as fast", "2×"


def predict_rows(data: Path, work: Path) -> Rows:
    library.augment(data / "hit-bearing/train", work / "run", method="recut", per_class=10, time=20)
    block = np.random.default_rng(0).normal(size=2**22).astype("f4")
    with soundfile.SoundFile(work / "long.wav", "w", RATE, 1, "FLOAT") as file:
        for _ in range(64):
            file.write(block)
    run = flawsmith("predict", work / "run", work / "long.wav")
    speed = 64 * len(block) / RATE / run.seconds
    yield "`predict`, a 1 GB recording at 51.2 kHz", f"{speed:.0f}× real time, {run.gigabytes:.1f} GB", "200×, 3 GB"


PARTS = {
    **{f"race-{side}": partial(race_rows, side=side) for side in (64, 256)},
    "score": score_rows,
    "oversampler": oversampler_rows,
    "steps": step_rows,
    "overhead": overhead_rows,
    "help": help_rows,
    "painting": painting_rows,
    "inspect": inspect_rows,
    "vae-gan": vae_gan_rows,
    "predict": predict_rows,
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        rows = (row for name in sys.argv[2:] or PARTS for row in PARTS[name](Path(sys.argv[1]), Path(scratch)))
        print_table(("What", "Measured", "Target"), rows)
