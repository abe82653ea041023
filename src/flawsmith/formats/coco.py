"""COCO: one JSON file for each split, with boxes, polygons or run-length masks."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as rle

from flawsmith.data.dataset import UNUSED
from flawsmith.data.defects import Defect
from flawsmith.data.images import ImageItem
from flawsmith.errors import InputError
from flawsmith.formats.annotated import INDEX_NAME, AnnotatedLayout, class_name, files_with, inside, require_size
from flawsmith.formats.folder import Folder, parent_of, split_named, split_of, stem_of
from flawsmith.formats.outlines import from_polygons, to_polygons
from flawsmith.formats.text import put_text, read_text

Entry = dict[str, Any]
PACKED_RUNS = re.compile(r"(?:[P-o]{0,5}[0-O])++")


@dataclass
class _Index:
    name: str
    content: Entry
    categories: dict[Any, str]
    images: dict[str, Entry] = field(default_factory=dict)  # by image name


class Coco(AnnotatedLayout):
    name = "coco"

    @classmethod
    def recognises(cls, folder: Folder) -> bool:
        return bool(_index_files(folder, every=False))

    def read(self) -> None:
        self.indexes: list[_Index] = []
        self.listed: dict[str, tuple[str, list[str]]] = {}  # by image name: the file, and the classes there
        self.leaked: list[str] = []
        self.run_lengths = False
        # Held-out files first, so that an image which is in two splits never trains.
        files = _index_files(self.folder, every=True)
        for file in sorted(files, key=lambda name: _split_of_file(name) in (None, "train")):
            with self.noting_problems(file):
                self._read_index(file)
        strays = [image for image in self.images if image not in self.listed]
        if strays and not self.problems:
            self.warnings.append(
                f"{len(strays)} images are in no annotation file, and are not used (first: {strays[0]})."
            )
        if self.leaked:
            self.warnings.append(
                f"{len(self.leaked)} images are in a training and a held-out file, and count as held out "
                f"(first: {self.leaked[0]}). Remove them from one, or your own score is flattered."
            )
        for image in strays:
            self.add(image, split=UNUSED)

    def shared_files(self) -> list[str]:
        return [index.name for index in self.indexes]

    def write_index(self, kept: Sequence[ImageItem], added: Sequence[ImageItem], target: Path) -> None:
        names, free_numbers = {item.name for item in kept}, count(self._first_free_id("categories"))
        elsewhere = {label: number for index in self.indexes for number, label in index.categories.items()}
        for index in self.indexes:
            own = [item for item in added if item.sources[0].name in index.images]
            if not own and names.issuperset(index.images):
                continue
            dropped = {entry["id"] for name, entry in index.images.items() if name not in names}
            images = [entry for entry in index.content["images"] if entry["id"] not in dropped]
            annotations = [entry for entry in index.content["annotations"] if entry["image_id"] not in dropped]
            image_ids, annotation_ids = (count(self._first_free_id(key)) for key in ("images", "annotations"))
            # Roboflow lists an unused parent category, which may have the name of a class.
            used = {entry["category_id"] for entry in index.content["annotations"]}
            numbers = {index.categories[number]: number for number in sorted(index.categories, key=used.__contains__)}
            lacking = sorted({label for item in own for label in item.present} - set(numbers))
            for label in lacking:
                if label not in elsewhere or elsewhere[label] in numbers.values():
                    elsewhere[label] = next(free_numbers)
                numbers[label] = elsewhere[label]
            categories = [*index.content["categories"], *({"id": numbers[name], "name": name} for name in lacking)]
            for item in own:
                written = index.images[item.sources[0].name]["file_name"]
                file_name = re.sub(r"[^/\\]*$", "", written) + posixpath.basename(item.name)
                images.append(
                    {"id": next(image_ids), "file_name": file_name, "width": item.size[1], "height": item.size[0]}
                )
                for defect in item.defects:
                    ids = {
                        "id": next(annotation_ids),
                        "image_id": images[-1]["id"],
                        "category_id": numbers[defect.label],
                    }
                    annotations.append((defect.record or self._entry(defect, item)) | ids)
            changed = {"images": images, "annotations": annotations, "categories": categories}
            put_text(target / index.name, json.dumps(index.content | changed))

    def _first_free_id(self, key: str) -> int:
        ids = (str(entry.get("id")) for index in self.indexes for entry in index.content[key])
        return 1 + max((int(own) for own in ids if own.isdecimal()), default=0)

    def _entry(self, defect: Defect, item: ImageItem) -> Entry:
        left, top, right, bottom = (round(edge, 2) for edge in defect.box)
        box = [left, top, round(right - left, 2), round(bottom - top, 2)]
        segmentation: Any = []
        if self.task == "masks" and self.run_lengths:
            defect.draw(mask := np.zeros(item.size, np.uint8, order="F"))
            segmentation = {"size": item.size, "counts": rle.encode(mask)["counts"].decode()}
        elif self.task == "masks":
            segmentation = [polygon.ravel().tolist() for polygon in to_polygons(defect)]
        area = int(defect.region.sum()) if segmentation else round(box[2] * box[3], 2)
        return {"bbox": box, "area": area, "segmentation": segmentation, "iscrowd": 0}

    def _read_index(self, file: str) -> None:
        content = json.loads(read_text(self.folder.root / file)[0])
        if isinstance(content, list) and all("score" in entry for entry in content):
            self.warnings.append(f"{file} holds a model's results, and is not used.")
            return
        content["annotations"] = content.get("annotations") or []
        names = {entry["id"]: class_name(entry["name"], entry["id"]) for entry in content["categories"]}
        index = _Index(file, content, names)
        self.indexes.append(index)
        sizes: dict[Any, Any] = {}
        for entry in content["images"]:
            with self.noting_problems(file, f", image {entry['id']}"):
                if entry["id"] in sizes:
                    raise InputError("another image has this id. Give each its own")
                sizes[entry["id"]] = None
                sizes[entry["id"]] = int(float(entry["height"])), int(float(entry["width"]))
        found = defaultdict(list)
        for number, entry in enumerate(content["annotations"]):
            with self.noting_problems(file, f", annotation {entry.get('id', number)}"):
                if entry["image_id"] not in sizes:
                    raise InputError(
                        f"the image id {entry['image_id']} is unknown. Add the image, or remove this entry"
                    )
                if entry["category_id"] not in index.categories:
                    raise InputError(f"the category id {entry['category_id']} is unknown. Add it, or correct the id")
                if size := sizes[entry["image_id"]]:
                    inside(_box(entry), size)
                if any(segmentation := entry.get("segmentation") or []):
                    self.task = "masks"
                    self.run_lengths |= isinstance(segmentation, dict) and not entry.get("iscrowd")
                found[entry["image_id"]].append((index.categories[entry["category_id"]], entry))
        clues = "/".join([parent_of(file), *re.split(r"[_.-]", stem_of(file))])
        for entry in (entry for entry in content["images"] if sizes[entry["id"]]):
            with self.noting_problems(file, f", image {entry['id']}"):
                beside = parent_of(file) if self.finder.has(entry["file_name"], parent_of(file)) else clues
                image = self.image_named(entry["file_name"], beside=beside)
                index.images.setdefault(image, entry)
                self._list(image, file, found[entry["id"]], sizes[entry["id"]])

    def _list(self, image: str, file: str, entries: list[tuple[str, Entry]], size: tuple[int, int]) -> None:
        labels, split = [label for label, _ in entries], _split_of_file(file)
        if image not in self.listed:
            self.listed[image] = file, sorted(labels)
            read = partial(_defects, entries, size, self.folder.root / file)
            self.add(image, labels, read if labels else None, split)
            return
        first, known = self.listed[image]
        if split == "train" and _split_of_file(first) not in (None, "train"):
            self.leaked.append(image)
        elif labels and sorted(labels) != known:
            raise InputError(f"{image} has other labels in {first}. Keep one entry, with all its labels")


def _index_files(folder: Folder, every: bool) -> list[str]:
    found = files_with(folder, ".json", '"category_id"', '"file_name"', every=every)
    # A failed export leaves an empty file, and the images must not then pass for class folders.
    named = (name for name in folder.with_suffix([".json"]) if INDEX_NAME.search(stem_of(name)))
    found += [name for name in named if not (folder.root / name).stat().st_size]
    return [name for name in found if not stem_of(name).startswith(("captions_", "person_keypoints_", "image_info"))]


def _split_of_file(name: str) -> str | None:
    named = next(filter(None, map(split_named, re.split(r"[_.-]", stem_of(name)))), None)
    return named or (split_of(name) if split_of(name) != "train" else None)


def _box(entry: Entry) -> tuple[float, ...]:
    left, top, width, height = map(float, entry["bbox"])
    return left, top, left + width, top + height


def _defects(entries: list[tuple[str, Entry]], size: tuple[int, int], path: Path, item: ImageItem) -> list[Defect]:
    require_size(item, size, path)
    found = []
    for label, entry in entries:
        try:
            found.append(_defect(label, entry, size))
        except (ValueError, TypeError, KeyError, OverflowError) as error:
            raise InputError(
                f"{path}, annotation {entry.get('id')}: its segmentation is broken ({error}). Export it again."
            ) from None
    return found


def _run_length_mask(segmentation: Entry, size: tuple[int, int]) -> np.ndarray:
    """pycocotools trusts the runs, and where they fall short it returns whatever was in memory."""
    if tuple(map(int, segmentation["size"])) != size:
        raise ValueError("the mask has another size than the image")
    runs = segmentation["counts"]
    if isinstance(runs, list):
        runs = rle.frPyObjects({"size": size, "counts": list(map(int, runs))}, *size)["counts"].decode()
    if not PACKED_RUNS.fullmatch(runs):
        raise ValueError("its runs are garbled")
    packed: Any = {"size": size, "counts": runs}
    mask = rle.decode(packed)
    if mask.sum() != rle.area(packed):
        raise ValueError("its runs do not fill the image")
    return mask


def _defect(label: str, entry: Entry, size: tuple[int, int]) -> Defect:
    plain, segmentation = Defect(label, inside(_box(entry), size), record=entry), entry.get("segmentation") or []
    if isinstance(segmentation, dict):
        return Defect.from_mask(label, _run_length_mask(segmentation, size), record=entry) or plain
    polygons = [np.array(points, float).reshape(-1, 2) for points in segmentation if len(points) >= 6]
    if not polygons:
        return plain
    points = np.concatenate(polygons)
    return from_polygons(label, polygons, inside((*points.min(0), *points.max(0)), size), entry)
