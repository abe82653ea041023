"""`augment` on large made-up data sets, and on a tenth of each. The targets are 4 GB, and --time apart from copying.

usage: scale.py WORK [--time 5m] [--cases many large labelled long] [--shares 0.1 1]

The data stays in WORK, and takes about 15 GB. Memory is the peak over all processes of the run, with shared pages
counted once, which needs Linux.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import psutil
import soundfile
from common import print_table

from flawsmith.parallel import thread_map
from flawsmith.vibration.simulator import simulate_bearing

RATE = 50_000
SMALL, LARGE = (256, 256), (3648, 5472)


def label_of(number: int, labels: tuple[str, str, str]) -> str:
    """Eight parts in ten are good."""
    return labels[max(0, number % 10 - 7)]


def picture(number: int, size: tuple[int, int]) -> tuple[np.ndarray, str, list[float]]:
    """Its pixels, its class, and its defect's box as YOLO has it."""
    rng, label = np.random.default_rng(number), label_of(number, ("good", "dent", "scratch"))
    image = cv2.resize(rng.integers(90, 150, (size[0] // 8, size[1] // 8, 1), "u1"), size[::-1])
    box = [*rng.uniform(0.2, 0.8, 2), *rng.uniform(0.5, 1, 2) * ((0.1, 0.1) if label == "dent" else (0.3, 0.02))]
    x, y, width, height = (np.tile(size[::-1], 2) * box / (1, 1, 2, 2)).astype(int).tolist()
    if label != "good":
        cv2.ellipse(image, (x, y), (width, height), 0, 0, 360, 50 if label == "dent" else 200, -1)
    return cv2.merge([image, image + 10, image + 20]), label, box


def write_classed(root: Path, number: int, size: tuple[int, int]) -> None:
    image, label, _ = picture(number, size)
    (root / label).mkdir(exist_ok=True)
    cv2.imencode(".jpg", image)[1].tofile(root / label / f"{number}.jpg")


def write_labelled(root: Path, number: int) -> None:
    image, label, box = picture(number, LARGE)
    for folder in ("images", "labels"):
        (root / folder).mkdir(exist_ok=True)
    (root / "data.yaml").write_text("names: [dent, scratch]")
    cv2.imencode(".jpg", image)[1].tofile(root / f"images/{number}.jpg")
    line = "" if label == "good" else " ".join(map(str, [int(label == "scratch"), *box]))
    (root / f"labels/{number}.txt").write_text(line)


def write_recording(root: Path, number: int) -> None:
    """100 MB."""
    rng, label = np.random.default_rng(number), label_of(number, ("normal", "outer", "inner"))
    (root / label).mkdir(exist_ok=True)
    wave = np.tile(simulate_bearing(label, rng.uniform(1200, 1800), 10, rng, RATE), 50)
    soundfile.write(root / label / f"{number}.wav", wave + 0.1 * rng.standard_normal(len(wave), "f4"), RATE, "FLOAT")


CASES = {
    "many": ("{:,} images of 256 pixels", 50_000, lambda root, number: write_classed(root, number, SMALL)),
    "large": ("{} images of 20 megapixels", 500, lambda root, number: write_classed(root, number, LARGE)),
    "labelled": ("{} such images with boxes", 500, write_labelled),
    "long": ("{} recordings of 100 MB", 100, write_recording),
}


def data_set(work: Path, case: str, count: int) -> Path:
    if not (root := work / f"{case}-{count}").exists():
        (draft := work / "draft").mkdir(parents=True, exist_ok=True)
        list(thread_map(lambda number: CASES[case][2](draft, number), range(count)))
        draft.rename(root)
    return root


def watched(*arguments: object) -> tuple[float, float]:
    """The seconds and the gigabytes of a flawsmith command."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "flawsmith", *map(str, arguments)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(own.memory_full_info().pss for own in (process, *process.children())))
        time.sleep(0.25)
    if process.returncode:
        sys.exit(f"{arguments} failed with status {process.returncode}")
    return time.perf_counter() - began, peak / 1e9


def rows(given: argparse.Namespace) -> Iterator[tuple]:
    for case in given.cases:
        title, whole, _ = CASES[case]
        for count in (round(share * whole) for share in given.shares):
            data, out = data_set(given.work, case, count), given.work / f"{case}-out"
            seconds, gigabytes = watched("augment", data, "-o", out, "--time", given.time)
            result = json.loads((out / "result.json").read_text())
            shutil.rmtree(out)
            copying = result["seconds_writing"]
            spent = f"{seconds - copying:.0f} of {result['settings']['time']:.0f} s"
            yield title.format(count), spent, f"{copying:.0f} s", f"{gigabytes:.1f} GB", sum(result["added"].values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--time", default="5m")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--shares", nargs="+", type=float, default=[0.1, 1])
    print_table(("Data", "Time", "Copying", "Memory", "Files added"), rows(parser.parse_args()))
