"""Time to a usable generator: KID on steel, against the test images, on DINOv2-small features.

usage: steel.py NEU_STEEL WORK [--side 64] [NAME=SECONDS ...]

NEU_STEEL holds train/JPEGImages and test/JPEGImages of NEU-DET. A NAME is a method or lightweight-gan. Each time covers
the whole process, start-up included. Samples stay in the folder WORK, and a run whose samples are there is only scored.
"""

import argparse
import json
import math
from collections.abc import Iterator
from pathlib import Path

from common import flawsmith, print_table, python
from PIL import Image
from sklearn.linear_model import LogisticRegression

import flawsmith as library
from flawsmith.data.dataset import DataSet
from flawsmith.data.images import pixel_space
from flawsmith.metrics.distribution import kernel_distance
from flawsmith.metrics.features import embed

SAMPLES_PER_CLASS = 100
OURS, PEERS = "projected-gan=30", ("dcgan=300", "lightweight-gan=300")
PAPERS = ("fitted-wgan=300", "cbam-dcgan=300", "acgan=300")
# Left to itself, `dcgan` would work at 64 pixels and borrow real texture, which no textbook DCGAN does.
FULL_SIZE_DCGAN = (
    "import json, sys, flawsmith; "
    "flawsmith.fit(*sys.argv[1:3], method='dcgan', time=sys.argv[3], settings=json.loads(sys.argv[4]))"
)


def sorted_into_classes(source: Path, work: Path, split: str, side: int) -> DataSet:
    target = work / f"{side}" / split
    for path in () if target.exists() else (source / split / "JPEGImages").iterdir():
        (folder := target / path.stem.rpartition("_")[0]).mkdir(parents=True, exist_ok=True)
        image = Image.open(path).convert("L")
        how = Image.Resampling.BOX if side < image.width else Image.Resampling.BICUBIC
        image.resize((side, side), how).save(folder / f"{path.stem}.png")
    return library.load(target)


def sampled(run: str, train: DataSet) -> tuple[DataSet, str]:
    """The samples of NAME=SECONDS, and the steps that it took."""
    (name, seconds), side, folder = run.split("="), train.items[0].size[0], Path(train.where)
    out, model = folder.with_name(f"{name}-{seconds}"), folder.with_name(f"{name}-{seconds}-model")
    if name == "lightweight-gan":
        if not model.exists():
            peer, count = Path(__file__).with_name("peer_lightweight_gan.py"), SAMPLES_PER_CLASS * len(train.classes)
            model.write_text(python(peer, folder, out, seconds, count, side).output.split()[-1])
        return library.load(out), model.read_text()
    if not out.exists():
        if name == "dcgan" and side > 64:
            widths = [256 >> depth for depth in range(int(math.log2(side)) - 2)]
            python("-c", FULL_SIZE_DCGAN, folder, model, seconds, json.dumps({"side": side, "widths": widths}))
        else:
            flawsmith("fit", folder, "-o", model, "--method", name, "--time", seconds)
        flawsmith("generate", model, "-o", out, "--per-class", SAMPLES_PER_CLASS)
    steps = json.loads((model / "generator.json").read_text())["steps"]
    return library.load(out), " + ".join(map(str, steps.values()))


def labelled_features(data: DataSet) -> tuple:
    return embed(data.items, "dinov2-small", pixel_space(data.items)), [item.label for item in data.items]


def race_rows(data: Path, work: Path, side: int) -> Iterator[tuple[str, str, str]]:
    """How much sooner we reach a KID than a peer does. One that never gets there gives a lower bound."""
    train, test = (sorted_into_classes(data / "neu-steel", work, split, side) for split in ("train", "test"))
    kids = {
        run: kernel_distance(labelled_features(test)[0], labelled_features(sampled(run, train)[0])[0])
        for run in (OURS, *PEERS)
    }
    ours = int(OURS.partition("=")[2])
    for run in PEERS:
        name, seconds = run.split("=")
        ratio = f"{'over' if kids[run] > kids[OURS] else 'under'} {int(seconds) / ours:.0f}×"
        measured = f"KID {kids[OURS]:.0f} in {ours} s; it has {kids[run]:.0f} in {seconds} s: {ratio}"
        yield f"`projected-gan` against `{name}`, {side} pixels", measured, "10×"


def rows(source: Path, work: Path, side: int, runs: list[str]) -> Iterator[tuple]:
    train, test = (sorted_into_classes(source, work, split, side) for split in ("train", "test"))
    classifier = LogisticRegression(max_iter=1000).fit(*labelled_features(train))
    for run in runs:
        samples, steps = sampled(run, train)
        scores, copies = library.score(test, samples), library.score(train, samples)["near_copies"]
        right = f"{classifier.score(*labelled_features(samples)):.0%}" if samples.classes == train.classes else ""
        yield *run.split("="), steps, f"{scores['kid']:.1f}", f"{scores['coverage']:.2f}", right, f"{copies:.1%}"
    scores = library.score(test, train)
    right = f"{classifier.score(*labelled_features(test)):.0%}"
    yield "real images", "", "", f"{scores['kid']:.1f}", f"{scores['coverage']:.2f}", right, ""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for folder in ("source", "work"):
        parser.add_argument(folder, type=Path)
    parser.add_argument("runs", nargs="*", default=[*PAPERS, PEERS[0]])
    parser.add_argument("--side", type=int, default=64)
    header = ("Generator", "Seconds", "Steps", "KID", "Coverage", "Right class", "Near-copies")
    print_table(header, rows(**vars(parser.parse_intermixed_args())))
