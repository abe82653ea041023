"""Finds a folder's format and reads it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from flawsmith.data.dataset import CLEAN, DataSet
from flawsmith.errors import InputError, refuse
from flawsmith.formats import recordings
from flawsmith.formats.class_folders import ClassFolders
from flawsmith.formats.coco import Coco
from flawsmith.formats.folder import Folder, suffix_of, usual_good, usual_spellings
from flawsmith.formats.labelme import LabelMe
from flawsmith.formats.layout import MAX_CLASSES, Layout
from flawsmith.formats.masks import MaskFolders
from flawsmith.formats.mvtec import MvTec
from flawsmith.formats.voc import Voc
from flawsmith.formats.yolo import Yolo
from flawsmith.imaging import codec

# The first that recognises a folder reads it.
LAYOUTS: tuple[type[Layout], ...] = (Coco, LabelMe, Voc, Yolo, MvTec, MaskFolders, recordings.Recordings, ClassFolders)
READ_SUFFIXES = {*codec.SUFFIXES, *recordings.SUFFIXES, ".json", ".xml", ".yaml", ".yml", ".names", ".labels"}
OTHER_IMAGES = (".gif", ".heic", ".heif", ".avif", ".pgm", ".ppm", ".jp2", ".exr", ".dcm")


def read_dataset(root: Path, good: str | None = None) -> DataSet:
    """Faults of single files end up in `problems`, so that one pass finds them all."""
    folder = Folder.scan(root)
    if {"result.json", "synthetic.csv"}.issubset(folder.files) and _is_own_folder(root / "dataset"):
        folder = Folder.scan(root / "dataset")  # the output of `augment` stands for the data set in it
    kind = next((layout for layout in LAYOUTS if layout.recognises(folder)), None)
    barred = sorted(set(folder.outside) - set(kind.linkable(folder) if kind and folder.outside else ()))
    if needed := [name for name in barred if suffix_of(name) in READ_SUFFIXES]:
        raise InputError(
            f"{folder.root / needed[0]}: a link leads out of the data set, to {folder.outside[needed[0]]}"
            f"{_such(needed)}. Put a copy or a hard link in its place."
        )
    if kind is None:
        refuse(_name_problems(folder))
        raise InputError(
            f"{root}: holds no images or recordings. Point at a folder of PNG, JPEG, WAV, MAT or the like."
        )
    layout = kind(folder.without(set(barred)), good)
    layout.problems += _name_problems(folder)
    if barred:
        layout.warnings.append(f"{barred[0]} is a link out of the data set, and is not copied{_such(barred)}.")
    if others := folder.with_suffix(OTHER_IMAGES):
        layout.warnings.append(f"{others[0]} is of a type that is not read{_such(others)}. Save it as PNG to use it.")
    layout.read()
    return assemble(layout, str(root))


def assemble(layout: Layout, where: str) -> DataSet:
    if layout.task in ("classes", "signals"):
        # `Scratch` in one split and `scratch` in another are one class.
        usual = usual_spellings(item.label for item in layout.items)
        layout.items = [i if usual[i.label] == i.label else replace(i, label=usual[i.label]) for i in layout.items]
    if not layout.items:
        refuse(layout.problems or [f"{where}: holds labels, but no images. Point at the folder that holds both."])
    implied = {CLEAN} if layout.good == CLEAN and layout.task in ("masks", "boxes") else set()
    classes = tuple(sorted({label for item in layout.items for label in item.labels} | implied))
    if len(classes) > MAX_CLASSES:
        raise InputError(f"{where}: {len(classes)} classes, over the limit of {MAX_CLASSES}. Check the layout.")
    if twins := [(own, usual) for own, usual in usual_spellings(classes).items() if own != usual]:
        layout.warnings.append(f"The labels name both {twins[0][0]!r} and {twins[0][1]!r}, which stay two classes.")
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


def _is_own_folder(path: Path) -> bool:
    return path.is_dir() and path.resolve().parent == path.parent.resolve()


def _name_problems(folder: Folder) -> list[str]:
    garbled = [name for name in folder.files if not name.isascii() and re.search("[\ud800-\udfff]", name)]
    kinds = {
        "the link leads nowhere{}. Mend or remove it": folder.dead_links,
        "the name is not Unicode{}. Unpack the archive with its encoding (unzip -O gbk), or rename the file": garbled,
        "the name holds a backslash{}. Unpack the archive with a tool that makes folders of those": [
            name for name in folder.files if "\\" in name
        ],
    }
    suffixes = {*READ_SUFFIXES, ""}
    return [
        f"{folder.root / read[0]}: {cause.format(_such(read))}."
        for cause, names in kinds.items()
        if (read := [name for name in names if suffix_of(name) in suffixes])
    ]


def _such(names: Sequence[str]) -> str:
    return f" ({len(names)} such files)" if len(names) > 1 else ""
