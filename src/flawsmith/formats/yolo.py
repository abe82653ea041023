"""YOLO: a text file for each image, with a box or a polygon on each line."""

import posixpath
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import yaml

from flawsmith.data.dataset import UNUSED
from flawsmith.data.defects import Defect
from flawsmith.data.images import ImageItem
from flawsmith.errors import InputError
from flawsmith.formats.annotated import SLIP_SHARE, SNIFFED_FILES, AnnotatedLayout, files_with, inside, put_text
from flawsmith.formats.folder import Folder, parent_of, split_named, stem_of
from flawsmith.formats.image_lists import ImageList, listed_splits
from flawsmith.formats.outlines import bounds_of, from_polygons, to_polygons
from flawsmith.formats.text import read_text
from flawsmith.imaging.codec import SUFFIXES, read_encoding

NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
SPLIT_KEYS = ("train", "val", "test")

Row = tuple[str, list[float], str]  # the class, the numbers after it, and the line itself


class Yolo(AnnotatedLayout):
    name = "yolo"

    @classmethod
    def recognises(cls, folder: Folder) -> bool:
        images = {stem_of(name) for name in folder.with_suffix(SUFFIXES)}
        texts = [name for name in folder.with_suffix([".txt"]) if stem_of(name) in images]
        starts = ((folder.root / name).read_bytes()[:200] for name in texts[:SNIFFED_FILES])
        in_labels = any("labels" in name.lower().split("/") for name in texts[:SNIFFED_FILES])
        return in_labels or any(re.match(rb"\W*\d+(\s+[\d.e-]+){4}", start) for start in starts)

    def read(self) -> None:
        self.description: dict[str, Any] = {}
        self.names: dict[int, str] = {}
        self.lists: list[ImageList] = []
        self.splits: dict[str, str] = {}
        described = [name for suffix in (".yaml", ".yml") for name in files_with(self.folder, suffix, "names", "nc:")]
        self.yaml_file = min(described, key=lambda name: (stem_of(name) != "data", len(name)), default=None)
        self.name_files = self.folder.named(*NAME_FILES)
        if self.yaml_file:
            with self.noting_problems(self.yaml_file):
                self._read_description(self.yaml_file)
        if self.name_files and not self.names:
            self.names = dict(
                enumerate(map(str.strip, read_text(self.folder.root / self.name_files[0])[0].strip().splitlines()))
            )
        if len(set(self.names.values())) < len(self.names):
            self.problems.append(f"{self.folder.root}: two class ids have one name. Give each id its own name.")
        texts = self.folder.with_suffix([".txt"])
        self.lists += [
            ImageList.read(self, name, split)
            for name in texts
            if "/" not in name and (split := split_named(stem_of(name))) and all(name != own.name for own in self.lists)
        ]
        self.splits |= listed_splits(self.lists)
        self._pair([name for name in texts if name not in (*self.name_files, *(own.name for own in self.lists))])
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
        file = posixpath.join(parent_of(self.label_files[item.sources[0].name]), f"{stem_of(item.name)}.txt")
        put_text(target / file, "\n".join(lines) + "\n")

    def write_index(self, kept: Sequence[ImageItem], added: Sequence[ImageItem], target: Path) -> None:
        for own in self.lists:
            own.write(kept, added, target)
        # A `path`, or an absolute split, would lead a trainer back to the old data set.
        portable = {key: value for key, value in self.description.items() if key != "path"}
        for key in filter(portable.get, SPLIT_KEYS):
            entries = [portable[key]] if isinstance(portable[key], str) else portable[key]
            if "path" in self.description or any(PureWindowsPath(entry).root for entry in entries):
                found = [
                    posixpath.relpath(self._locate(e) or e, parent_of(self.yaml_file or "") or ".") for e in entries
                ]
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
            found = self.finder.find(stem_of(file), parent_of(file))
            if len(found) == 1 and found[0] not in self.label_files:
                self.label_files[found[0]] = file
            elif "labels" in file.lower().split("/") and (self.folder.root / file).stat().st_size:
                self.problems.append(f"{self.folder.root / file}: its image is missing. Add it, or remove the labels.")

    def _read_description(self, file: str) -> None:
        try:
            self.description = dict(yaml.safe_load(read_text(self.folder.root / file)[0]))
        except yaml.YAMLError as error:
            raise ValueError(" ".join(str(error).split())) from None
        names = self.description.get("names") or list(range(self.description.get("nc", 0)))
        numbered = names.items() if isinstance(names, dict) else enumerate(names)
        self.names = {int(number): str(name) for number, name in numbered}
        places: dict[str, str] = {}
        for split in filter(self.description.get, SPLIT_KEYS):
            entries = self.description[split]
            for place in filter(None, map(self._locate, [entries] if isinstance(entries, str) else entries)):
                # One folder given for both training and validation is simply not split.
                places.setdefault(place, split)
        for place, split in sorted(places.items()):
            if place.endswith(".txt"):
                self.lists.append(ImageList.read(self, place, split))
            else:
                self.splits |= {image: split for image in self.images if image.startswith(f"{place}/")}

    def _locate(self, entry: str) -> str | None:
        """The folder or list inside the data set that a path in data.yaml ends in."""
        parts = [part for part in entry.replace("\\", "/").split("/") if part not in ("", ".", "..")]
        for start in range(len(parts)):
            place = posixpath.join(parent_of(self.yaml_file or ""), *parts[start:])
            if any(name == place or name.startswith(f"{place}/") for name in self.folder.files):
                return place
        return None

    def _read_rows(self, file: str, image: str) -> list[Row]:
        rows = []
        with open(f"{self.folder.root}/{file}", encoding="utf-8-sig", errors="replace") as lines:  # noqa: PTH123
            for number, line in enumerate(lines, 1):
                if line := line.strip():
                    with self.noting_problems(file, f", line {number}"):
                        rows.append(self._read_row(line, image))
        return rows

    def _read_row(self, line: str, image: str) -> Row:
        identity, *values = map(float, line.split())
        if len(values) != 4 and (len(values) < 6 or len(values) % 2):
            raise InputError(f"has {len(values)} numbers after the class. Give 4 for a box, or x y pairs for a polygon")
        if identity < 0 or not identity.is_integer() or (self.names and identity not in self.names):
            raise InputError(f"the class id {identity:g} is unknown. Add its name, or correct the id")
        if len(values) > 4:
            self.task, edges = "masks", values
        else:
            x, y, width, height = values
            edges = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        if not all(-SLIP_SHARE <= edge <= 1 + SLIP_SHARE for edge in edges) or min(values[2:4]) < 0:
            size = read_encoding(self.folder.root / image).size
            inside(
                _points(values, size).ravel().tolist() if len(values) == 4 else bounds_of(_points(values, size)), size
            )
        return self.names.get(int(identity), str(int(identity))), values, line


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
