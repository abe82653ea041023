"""Every layout as a small folder, and what a reader should find in one."""

import csv

import numpy as np
import soundfile
from annotated_samples import LAYOUTS, write_layout
from samples import write_class_folders
from scipy.io import savemat

import flawsmith

RATE = 2000


def _as_text(path, wave, header="time,x,y", mark=","):
    rows = np.column_stack([np.arange(len(wave)) / RATE, wave])
    np.savetxt(path, rows, "%.5f", mark, header=header, comments="", encoding="utf-8")


RECORDERS = {
    "wav": lambda path, wave: soundfile.write(path, wave, RATE, "PCM_24"),
    "flac": lambda path, wave: soundfile.write(path, wave, RATE),
    "mat": lambda path, wave: savemat(path, {"acc": wave, "fs": RATE}),
    "npy": np.save,
    "npz": lambda path, wave: np.savez(path, acc=wave, fs=RATE),
    "csv": _as_text,
    "lvm": lambda path, wave: _as_text(path, wave, "LabVIEW Measurement\t\nDelta_X\t0.0005\nX_Value\tx\ty", "\t"),
}
IMAGE_LAYOUTS = [*LAYOUTS, "class folders", "metadata"]
EVERY_LAYOUT = [*IMAGE_LAYOUTS, *RECORDERS]


def write_any(root, layout, seed=0):
    """Classes include `pit` and `chip`, and file names begin with `part`."""
    if layout in LAYOUTS:
        write_layout(root, layout, clean=2, seed=seed)
        return root
    if layout in RECORDERS:
        rng = np.random.default_rng(seed)
        for number, label in enumerate(("good", "pit", "chip")):
            (root / label).mkdir(parents=True)
            RECORDERS[layout](root / label / f"part{number}.{layout}", rng.normal(0, 0.1, (400, 2)).round(5))
    else:
        write_class_folders(root, 2, ("good", "pit", "chip"), seed=seed)
        for number, path in enumerate(sorted(root.glob("*/*"))):
            path.rename(path.with_name(f"part{number}.png"))
    if layout != "class folders":
        files = sorted(root.glob("*/*"))
        folder = {path: "" if layout == "metadata" else f"{path.parent.name}/" for path in files}
        rows = [(folder[path] + path.name, path.parent.name, f"unit {number}") for number, path in enumerate(files)]
        with (root / "metadata.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows([("file", "label", "group"), *rows])
    if layout == "metadata":
        for path in files:
            path.rename(root / path.name)
        for emptied in {path.parent for path in files}:
            emptied.rmdir()
    return root


def reading(root):
    """All that training would see, whatever the files are called."""
    data = flawsmith.load(root)
    return data.layout.name, sorted(map(described, data.items))


def described(item):
    if hasattr(item, "tape"):
        return item.label, item.split, item.group, item.rate, item.samples().round(4).tobytes()
    defects = sorted((own.label, *np.round(own.box, 2).tolist(), own.region.tobytes()) for own in item.defects)
    return sorted(item.labels), item.split, item.group, defects, item.pixels().tobytes()
