"""YOLO: a text file for each image, with a box or a polygon on each line."""

import json
import posixpath
import re
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import yaml

from flawsmith.data.dataset import UNUSED
from flawsmith.data.defects import Defect
from flawsmith.data.images import ImageItem
from flawsmith.errors import InputError
from flawsmith.formats.annotated import SLIP_SHARE, AnnotatedLayout, class_name, files_with, inside, sniffed, start_of
from flawsmith.formats.folder import MAX_DEPTH, Folder, folded, folders_of, parent_of, split_named, stem_of
from flawsmith.formats.image_lists import ImageList, find_lists, listed_splits
from flawsmith.formats.layout import MAX_CLASSES
from flawsmith.formats.outlines import bounds_of, from_polygons, to_polygons
from flawsmith.formats.text import MAX_TEXT_BYTES, put_text, read_text, require_small
from flawsmith.imaging.codec import SUFFIXES, read_encoding

NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
# An alias of an alias of a list can stand for more text than memory holds.
MAX_YAML_BYTES, MAX_ALIASES = 2**20, 16
MAX_CLASS_ID = 10 * MAX_CLASSES
LISTED_LINES = 10  # a file with more faulty lines is in another format

Row = tuple[str, list[float], str]  # the class, the numbers after it, and the line itself


class Yolo(AnnotatedLayout):
    name = "yolo"

    @classmethod
    def recognises(cls, folder: Folder) -> bool:
        images = {folded(stem_of(name)) for name in folder.with_suffix(SUFFIXES)}
        texts = [name for name in folder.with_suffix([".txt"]) if folded(stem_of(name)) in images]
        if any("labels" in folders_of(name) for name in texts):
            return True
        starts = (start_of(folder, name)[:400].replace(b"\0", b"") for name in sniffed(folder, texts))
        return any(re.match(rb"\W*\d+(?:\.0+)?(\s+[\d.,e-]+){4}", start) for start in starts)

    def read(self) -> None:
        self.description: dict[str, Any] = {}
        self.names: dict[int, str] = {}
        self.splits: dict[str, str] = {}
        described = [name for suffix in (".yaml", ".yml") for name in files_with(self.folder, suffix, "names", "nc:")]
        self.yaml_file = min(described, key=lambda name: (stem_of(name) != "data", len(name)), default=None)
        self.name_files = self.folder.named(*NAME_FILES)
        if self.yaml_file:
            with self.noting_problems(self.yaml_file):
                self._read_description(self.yaml_file)
        for file in () if self.names else self.name_files:
            with self.noting_problems(file):
                self._read_names(file)
        if len(set(self.names.values())) < len(self.names):
            self.problems.append(f"{self.folder.root}: two class ids have one name. Give each id its own name.")
        self.lists += find_lists(self, {own.name for own in self.lists})
        self.splits |= listed_splits(self.lists)
        others = {*self.name_files, *(own.name for own in self.lists)}
        self._pair([name for name in self.folder.with_suffix([".txt"]) if name not in others])
        strays = {
            i for i in self.images if self.splits and i not in self.splits and not any(map(split_named, i.split("/")))
        }
        if strays:
            self.warnings.append(f"{len(strays)} images are in no split, and are not used (first: {min(strays)}).")
        for image in self.images:
            rows = self._read_rows(self.label_files[image], image) if image in self.label_files else []
            split = UNUSED if image in strays else self.splits.get(image)
            self.add(image, [row[0] for row in rows], partial(_defects, rows) if rows else None, split)

    def shared_files(self) -> list[str]:
        return [*self.name_files, *filter(None, [self.yaml_file])]

    def write_labels(self, item: ImageItem, target: Path) -> None:
        numbers = {name: number for number, name in self.names.items()}
        lines = []
        for defect in item.defects:
            if defect.record is not None:
                lines.append(defect.record)
                continue
            number, scale = numbers.get(defect.label, defect.label), item.size[::-1]
            corners = np.reshape(defect.box, (2, 2))
            shapes = (
                to_polygons(defect) if self.task == "masks" else [np.array([corners.mean(0), corners[1] - corners[0]])]
            )
            lines += [f"{number} " + " ".join(f"{value:.6f}" for value in (shape / scale).ravel()) for shape in shapes]
        put_text(target / self.label_path(item, ".txt"), "\n".join(lines) + "\n")

    def write_index(self, kept: Sequence[ImageItem], added: Sequence[ImageItem], target: Path) -> None:
        super().write_index(kept, added, target)
        # A `path`, or an absolute split, would lead a trainer back to the old data set.
        portable = {key: value for key, value in self.description.items() if key != "path"}
        for key, entries in _split_entries(self.description).items():
            if "path" in self.description or any(PureWindowsPath(entry).root for entry in entries):
                home = parent_of(self.yaml_file or "") or "."
                found = [posixpath.relpath(place, home) if (place := self._locate(own)) else own for own in entries]
                portable[key] = found[0] if isinstance(portable[key], str) else found
        if self.yaml_file and portable != self.description:
            put_text(target / self.yaml_file, yaml.safe_dump(portable, allow_unicode=True, sort_keys=False))

    def join_splits(self, target: Path) -> None:
        labels = {label for item in self.items for label in item.present}
        names = self.names or {number: str(number) for number in range(1 + max(map(int, labels)))}
        put_text(
            target / "data.yaml", yaml.safe_dump({"train": "train", "val": "val", "names": names}, allow_unicode=True)
        )
        for split in ("train", "val") if self.yaml_file else ():
            (target / split / str(self.yaml_file)).unlink()

    def _pair(self, texts: list[str]) -> None:
        """Label files lie where Ultralytics looks for them, or beside the images, or else have an image's name."""
        loose = {name[:-4]: name for name in texts}
        for image in self.images:
            if file := loose.get(_in_labels_folder(image)) or loose.get(image.rpartition(".")[0]):
                self.label_files[image] = file
        for file in sorted(set(texts) - set(self.label_files.values())):
            found = self.finder.find(file)
            if len(found) == 1 and found[0] not in self.label_files:
                self.label_files[found[0]] = file
            elif "labels" in folders_of(file) and (self.folder.root / file).stat().st_size:
                with self.noting_problems(file):
                    self.claim(self.image_of(file), file)

    def _read_names(self, file: str) -> None:
        """labelImg leaves a list in each folder, and a later one may be longer."""
        lines = read_text(self.folder.root / file)[0].strip().splitlines()
        for number, name in enumerate(map(class_name, lines, count())):
            if self.names.setdefault(number, name) != name:
                raise InputError(
                    f"names class {number} {name!r}, but {self.name_files[0]} names it {self.names[number]!r}. "
                    "Give all label files the same ids"
                )

    def _read_description(self, file: str) -> None:
        text = read_text(self.folder.root / file, MAX_YAML_BYTES)[0]
        if sum(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text)) > MAX_ALIASES:
            raise InputError(f"has over {MAX_ALIASES} aliases. Write their values out")
        self.description = dict(yaml.safe_load(text))
        if self.description.get("names"):
            # As typed, since YAML would take the class NO for false, and 007 for 7.
            typed = yaml.load(text, yaml.BaseLoader)["names"]
            if isinstance(typed, str):
                raise InputError("its `names` are not a list. Write them as [scratch, dent]")
            numbered = typed.items() if isinstance(typed, dict) else enumerate(typed)
            self.names = {int(number): class_name(name, number) for number, name in numbered}
            self.description["names"] = self.names if isinstance(typed, dict) else list(self.names.values())
        else:
            self.names = {n: str(n) for n in range(min(int(self.description.get("nc", 0)), MAX_CLASS_ID))}
        places: dict[str, str] = {}
        for key, entries in _split_entries(self.description).items():
            for place in filter(None, map(self._locate, entries)):
                # One folder given for both training and validation is simply not split.
                places.setdefault(place, str(split_named(key)))
        for place, split in sorted(places.items()):
            if place.lower().endswith(".txt"):
                self.lists.append(ImageList.read(self, place, split))
            else:
                self.splits |= {image: split for image in self.images if image.startswith(f"{place}/")}

    @cached_property
    def _places(self) -> dict[str, str]:
        """Every folder and text file, by its folded path."""
        parents = {own.as_posix() for name in set(map(parent_of, self.folder.files)) for own in Path(name, "_").parents}
        return {folded(name): name for name in (*sorted(parents), *self.folder.with_suffix([".txt"]))}

    def _locate(self, entry: str) -> str | None:
        """The folder or list inside the data set that a path in data.yaml ends in."""
        parts = [part for part in entry.replace("\\", "/").split("/") if part not in ("", ".", "..")]
        home = parent_of(self.yaml_file or "")
        ends = (posixpath.join(home, *parts[start:]) for start in range(len(parts))[-MAX_DEPTH - 1 :])
        return next(filter(None, (self._places.get(folded(end)) for end in ends)), None)

    def _read_rows(self, file: str, image: str) -> list[Row]:
        rows, before = [], len(self.problems)
        with self.noting_problems(file):
            require_small(path := self.folder.root / file, MAX_TEXT_BYTES)
            raw = path.read_bytes()
            # The files hold only numbers, and are too many to have their encoding guessed.
            for number, line in enumerate(raw.decode(json.detect_encoding(raw), "replace").splitlines(), 1):
                if (line := line.strip()) and len(self.problems) < before + LISTED_LINES:
                    with self.noting_problems(file, f", line {number}"):
                        rows.append(self._read_row(line, image))
        return rows

    def _read_row(self, line: str, image: str) -> Row:
        identity, *values = map(float, line.replace(",", ".").split())
        if len(values) != 4 and (len(values) < 6 or len(values) % 2):
            raise InputError(f"has {len(values)} numbers after the class. Give 4 for a box, or x y pairs for a polygon")
        if not 0 <= identity < MAX_CLASS_ID or not identity.is_integer() or (self.names and identity not in self.names):
            raise InputError(f"the class id {identity:g} is unknown. Add its name, or correct the id")
        if len(values) > 4:
            self.task, edges = "masks", values
        else:
            x, y, width, height = values
            edges = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        if not all(-SLIP_SHARE <= edge <= 1 + SLIP_SHARE for edge in edges) or min(values[2:4]) < 0:
            size = read_encoding(self.folder.root / image).size
            points = _points(values, size)
            inside(points.ravel().tolist() if len(values) == 4 else bounds_of(points), size)
        return self.names.get(int(identity), str(int(identity))), values, line


def _split_entries(description: dict[str, Any]) -> dict[str, list[str]]:
    """The folders and lists of each split in data.yaml, training first."""
    keys = [key for key, value in description.items() if value and split_named(str(key))]
    return {
        key: [description[key]] if isinstance(description[key], str) else description[key]
        for key in sorted(keys, key=lambda key: ("train", "val", "test").index(str(split_named(key))))
    }


def _in_labels_folder(image: str) -> str:
    before, found, after = f"/{image}".rpartition("/images/")
    return (f"{before}/labels/{after}" if found else f"/labels{after}")[1:].rpartition(".")[0]


def _points(values: list[float], size: tuple[int, int]) -> np.ndarray:
    """A polygon's points, or a box's two corners, in pixels."""
    points = np.reshape(values, (-1, 2)) * size[::-1]
    return points if len(values) > 4 else points[0] + np.outer((-0.5, 0.5), points[1])


def _defects(rows: list[Row], item: ImageItem) -> list[Defect]:
    found = []
    for label, values, line in rows:
        points = _points(values, item.size)
        box = inside(bounds_of(points), item.size)
        found.append(from_polygons(label, [points], box, line) if len(points) > 2 else Defect(label, box, record=line))
    return found
