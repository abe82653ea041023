"""A folder per class, or one folder whose labels are in metadata.csv."""

import re
from collections.abc import Sequence
from pathlib import Path

from flawsmith.data.dataset import UNLABELLED
from flawsmith.data.images import ImageItem
from flawsmith.formats.folder import Folder, folded, parent_of, split_named, suffix_of, tidy
from flawsmith.formats.layout import Layout
from flawsmith.formats.metadata import Facts
from flawsmith.imaging.codec import DAMAGED, SUFFIXES, read_encoding

# Roboflow's CSV, CreateML and Keras exports, and those of VIA.
FOREIGN_LABELS = re.compile(r"(?:^|/)(?:_annotations\.[\w.]+|_classes\.csv|via_\w+\.json)$", re.IGNORECASE)


class ClassFolders(Layout):
    name = "class-folders"

    @classmethod
    def recognises(cls, folder: Folder) -> bool:
        return bool(folder.with_suffix(SUFFIXES))

    @classmethod
    def linkable(cls, folder: Folder) -> list[str]:
        """Only to images, since whatever an item holds is copied to the output."""
        return [
            name
            for name, target in folder.outside.items()
            if suffix_of(name) in SUFFIXES and (target.suffix.lower() in SUFFIXES or _is_image(target))
        ]

    def read(self) -> None:
        facts = self.read_facts(self.folder.with_suffix(SUFFIXES))
        self.items = [
            ImageItem(name=name, content=self.folder.root / name, label=label, split=own["split"], group=own["group"])
            for (name, own), label in zip(facts.items(), class_labels(self, facts), strict=True)
        ]
        if len({item.label for item in self.items}) == 1:
            self.problems += [
                f"{self.folder.root / name}: holds labels in a format that is not read. "
                "Export them as COCO, YOLO, Pascal VOC or a folder per class."
                for name in filter(FOREIGN_LABELS.search, self.folder.files)
            ]


def class_labels(layout: Layout, facts: dict[str, Facts]) -> list[str]:
    """The class of each named file, from metadata.csv or else from its folder."""
    root = layout.folder.root
    by_folder = class_folders_of([*map(parent_of, facts), *layout.folder.empty])
    by_folder, of_empty = by_folder[: len(facts)], by_folder[len(facts) :]
    stated = [tidy(own.get("label", "")) for own in facts.values()]
    pairs = {(folder, folded(label)) for folder, label in zip(by_folder, stated, strict=True) if label}
    folders = {folded(folder) for folder in by_folder}
    named_as_folders = any(label == folded(folder) for folder, label in pairs)
    # Labels that merely number or respell the folders add nothing.
    renamed = len(pairs) == len(dict(pairs)) == len({label for _, label in pairs}) and UNLABELLED not in by_folder
    labels = [folder if renamed or not label else label for folder, label in zip(by_folder, stated, strict=True)]
    for name, folder, label in zip(facts, by_folder, stated, strict=True):
        if label and named_as_folders and folded(label) in folders - {folded(folder)}:
            layout.problems.append(
                f"{root / name}: lies in {folder!r}, but metadata.csv labels it {label!r}. Make the two agree."
            )
    if renamed or not pairs:
        filled = {*map(folded, set(labels)), UNLABELLED}
        layout.problems += [
            f"{root / name}: this class folder is empty. Add examples to it or remove it."
            for name, label in zip(layout.folder.empty, of_empty, strict=True)
            if folded(label) not in filled
        ]
    if UNLABELLED in labels and len(set(labels)) > 1:
        loose = [name for name, label in zip(facts, labels, strict=True) if label == UNLABELLED]
        if UNLABELLED not in loose[0].split("/"):
            layout.problems.append(
                f"{root / loose[0]}: has no class ({len(loose)} such files). "
                "Move it into a class folder, or give it a label in metadata.csv."
            )
    return labels


def class_folders_of(directories: Sequence[str]) -> list[str]:
    """For each directory, its first part that is neither a split nor a wrapper around all of them."""
    parts = {one: [part for part in one.split("/") if part and not split_named(part)] for one in set(directories)}
    while all(len(own) > 1 for own in parts.values()) and len({own[0] for own in parts.values()}) == 1:
        parts = {one: own[1:] for one, own in parts.items()}
    labels = {one: tidy(own[0]) if own else UNLABELLED for one, own in parts.items()}
    return [labels[one] for one in directories]


def _is_image(path: Path) -> bool:
    try:
        read_encoding(path)
    except DAMAGED:
        return False
    return True
