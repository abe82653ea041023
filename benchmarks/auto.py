"""What `augment DATA -o OUT` gives models that share no code with it.

usage: auto.py DATA REFEREES WORK [--seeds 0 1 2] [--time 5m] [--rows 1 2 ...] [--real]

REFEREES holds the fixed scoring scripts classify.py, segment.py and diagnose.py, and draw.py. Runs and scores stay
in WORK, so the table can be made in parts, or by several processes with different rows. The scores of real data and
of the best simple recipes are those published with the referees; --real measures the first again.
"""

import argparse
import json
import re
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from common import flawsmith, print_table, python


class Row(NamedTuple):
    train: str
    drawn: bool  # two examples of each class, in three draws
    referee: str
    real: float
    simple: float
    target: float
    second: float | None = None  # of the referee's other model, on real data


ROWS = (
    Row("neu-classes/train", True, "classify", 0.723, 0.772, 0.82, 0.794),
    Row("neu-classes/train", False, "classify", 0.900, 0.892, 0.915, 0.962),
    Row("ball-screw/train", True, "segment", 0.423, 0.669, 0.76),
    Row("ball-screw/train", False, "segment", 0.832, 0.853, 0.875),
    Row("magnetic-tile/train", True, "segment", 0.226, 0.220, 0.26),
    Row("magnetic-tile/train", False, "segment", 0.387, 0.374, 0.42),
    Row("hit-bearing/train-all-speeds", False, "diagnose", 0.877, 0.912, 0.945, 0.900),
    Row("hit-bearing/train", False, "diagnose", 0.539, 0.602, 0.665, 0.807),
)


def scores(row: Row, folder: Path, kept: Path, given: argparse.Namespace) -> list[float]:
    if not kept.exists():
        test = (given.data / row.train).with_name("test")
        kept.write_text(python(given.referees / f"{row.referee}.py", folder, test, *given.seeds).output)
    return [float(score) for score in re.findall(r"\d\.\d+", kept.read_text().splitlines()[-1])]


def measure(row: Row, given: argparse.Namespace) -> Iterator[tuple[list[float], list[float], dict]]:
    """For each draw: the scores of real data, those of auto's data, and auto's own result."""
    for draw in "012" if row.drawn else ["all"]:
        train, own = given.data / row.train, given.work / f"{row.train.replace('/', '-')}-{draw}"
        own.mkdir(parents=True, exist_ok=True)
        if row.drawn:
            python(given.referees / "draw.py", train, train := own / "data", 2, draw)
        if not (own / "out").exists():
            flawsmith("augment", train, "-o", own / "out", "--time", given.time)
        real = scores(row, train, own / "real.txt", given) if given.real else [row.real, row.second]
        ours = scores(row, own / "out/dataset", own / "auto.txt", given)
        yield real[: len(ours)], ours, json.loads((own / "out/result.json").read_text())


def table(given: argparse.Namespace) -> Iterator[tuple]:
    for row in (ROWS[number - 1] for number in given.rows):
        real, ours, results = zip(*measure(row, given), strict=True)
        real, ours = ([mean(model) for model in zip(*side, strict=True)] for side in (real, ours))
        yield (
            f"`{row.train.partition('/')[0]}`, 2 per class" if row.drawn else f"`{row.train}`",
            *(f"{score:.3f}" for score in (real[0], row.simple, ours[0])),
            f"{row.target} {'met' if ours[0] >= row.target else 'missed'}",
            f"{real[1]:.3f} → {ours[1]:.3f}" if len(ours) > 1 else "",
            ", ".join(dict.fromkeys(result["method"] or "nothing" for result in results)),
            f"{max(result['seconds'] for result in results):.0f} s",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "referees", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--seeds", nargs="+", default=["0", "1", "2"])
    parser.add_argument("--time", default="5m")
    parser.add_argument("--rows", nargs="+", type=int, default=range(1, len(ROWS) + 1))
    parser.add_argument("--real", action="store_true")
    header = ("Training set", "Real only", "Best simple recipe", "`auto`", "Target", "Second score", "Added", "Time")
    print_table(header, table(parser.parse_args()))
