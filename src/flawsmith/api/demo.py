"""`demo`: the main job on real solar cells, from the `elpv-dataset` package."""

import importlib.util
import os
import shutil
from pathlib import Path

from flawsmith.api.augmenting import augment
from flawsmith.api.results import Result
from flawsmith.errors import InputError
from flawsmith.seeds import random_stream
from flawsmith.storage.staging import check_output, staged

# (split, class): how many cells. Many good ones and few bad ones, as on a production line.
CELLS = {("train", "good"): 60, ("train", "defective"): 8, ("test", "good"): 60, ("test", "defective"): 60}
DEFECT_RATINGS = {"0.0": "good", "1.0": "defective"}
CREDIT = """Electroluminescence images of solar cells from the ELPV data set, made and labelled by
Claudia Buerhop-Lutz, Sergiu Deitsch and colleagues. Licence: CC BY-NC-SA 4.0.
"""


def demo(out: str | os.PathLike | None = None, *, time: str | float = "2m", method: str = "auto") -> Result:
    """Lay out a small data set in `<out>-data`, and augment it into `out`."""
    target = Path(out) if out else _unused_name()
    check_output(target, [])
    cells = target.with_name(f"{target.name}-data")
    if not (cells / "CREDIT.txt").is_file():
        with staged(cells) as stage:
            _lay_out_cells(stage.draft)
    return augment(cells, target, time=time, method=method)


def _unused_name() -> Path:
    names = (Path("flawsmith-demo" if number == 1 else f"flawsmith-demo-{number}") for number in range(1, 10_000))
    return next(name for name in names if not name.exists())


def _lay_out_cells(folder: Path) -> None:
    package = importlib.util.find_spec("elpv_dataset")
    if package is None or package.origin is None:
        raise InputError("The demo's images are not installed. Run: pip install elpv-dataset")
    source = Path(package.origin).parent / "data"
    rows = [line.split() for line in (source / "labels.csv").read_text().splitlines()]
    rows = [row for row in rows if row[2] == "mono"]
    # Neighbouring cells come from one module, so the splits take opposite ends of the list.
    halves = {"train": rows[: len(rows) // 2], "test": rows[len(rows) // 2 :]}
    for (split, label), count in CELLS.items():
        names = [name for name, rating, _ in halves[split] if DEFECT_RATINGS.get(rating) == label]
        (folder / split / label).mkdir(parents=True)
        for name in random_stream("demo").permutation(names)[:count]:
            shutil.copy(source / name, folder / split / label)
    (folder / "CREDIT.txt").write_text(CREDIT)
