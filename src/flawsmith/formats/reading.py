"""Finds a folder's format and reads it."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from flawsmith.data.dataset import CLEAN, DataSet
from flawsmith.errors import InputError, refuse
from flawsmith.formats.class_folders import ClassFolders
from flawsmith.formats.coco import Coco
from flawsmith.formats.folder import Folder, folded, usual_good
from flawsmith.formats.labelme import LabelMe
from flawsmith.formats.layout import Layout
from flawsmith.formats.masks import MaskFolders
from flawsmith.formats.mvtec import MvTec
from flawsmith.formats.recordings import Recordings
from flawsmith.formats.voc import Voc
from flawsmith.formats.yolo import Yolo

# The first that recognises a folder reads it.
LAYOUTS: tuple[type[Layout], ...] = (Coco, LabelMe, Voc, Yolo, MvTec, MaskFolders, Recordings, ClassFolders)
MAX_CLASSES = 1000


def read_dataset(root: Path, good: str | None = None) -> DataSet:
    """Faults of single files end up in `problems`, so that one pass finds them all."""
    folder = Folder.scan(root)
    kind = next((layout for layout in LAYOUTS if layout.recognises(folder)), None)
    if kind is None:
        raise InputError(
            f"{root}: holds no images or recordings. Point at a folder of PNG, JPEG, WAV, MAT or the like."
        )
    layout = kind(folder, good)
    layout.read()
    return assemble(layout, str(root))


def assemble(layout: Layout, where: str) -> DataSet:
    if layout.task in ("classes", "signals"):
        layout.items = _with_one_spelling(layout.items)
    if not layout.items:
        refuse(layout.problems)
    implied = {CLEAN} if layout.good == CLEAN and layout.task in ("masks", "boxes") else set()
    classes = tuple(sorted({label for item in layout.items for label in item.labels} | implied))
    if len(classes) > MAX_CLASSES:
        raise InputError(f"{where}: {len(classes)} classes, over the limit of {MAX_CLASSES}. Check the layout.")
    return DataSet(
        items=tuple(layout.items),
        task=layout.task,
        classes=classes,
        layout=layout,
        where=where,
        good=layout.good if layout.good in classes else usual_good(classes),
        warnings=tuple(layout.warnings),
        problems=tuple(layout.problems),
    )


def _with_one_spelling(items: list) -> list:
    """`Scratch` in one split and `scratch` in another are one class, spelled as most items have it."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for label, count in Counter(item.label for item in items).items():
        spellings[folded(label)][label] = count
    usual = {label: counts.most_common(1)[0][0] for counts in spellings.values() for label in counts}
    return [item if usual[item.label] == item.label else replace(item, label=usual[item.label]) for item in items]
