"""Pascal VOC: an XML file for each image. Its boxes count pixels from 1 and include both ends."""

import copy
import posixpath
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from defusedxml.ElementTree import fromstring

from flawsmith.data.dataset import UNUSED
from flawsmith.data.defects import Defect
from flawsmith.data.images import ImageItem
from flawsmith.errors import InputError
from flawsmith.formats.annotated import AnnotatedLayout, files_with, inside, put_text, require_size
from flawsmith.formats.folder import Folder, parent_of, split_named, stem_of
from flawsmith.formats.image_lists import ImageList, listed_splits
from flawsmith.formats.text import read_text
from flawsmith.imaging.codec import read_encoding

EDGES = ("xmin", "ymin", "xmax", "ymax")
LIST_FILES = ("train.txt", "val.txt", "test.txt", "trainval.txt", "default.txt")


class Voc(AnnotatedLayout):
    name = "voc"

    @classmethod
    def recognises(cls, folder: Folder) -> bool:
        return bool(files_with(folder, ".xml", "<annotation"))

    def read(self) -> None:
        # Segmentation masks are not images, though they lie among them.
        self.images = [
            name for name in self.images if not parent_of(name).rpartition("/")[2].startswith("Segmentation")
        ]
        files = [name for name in self.folder.named(*LIST_FILES) if "Segmentation" not in name.split("/")]
        self.lists = [ImageList.read(self, name, split_named(stem_of(name))) for name in files]
        splits = listed_splits(self.lists)
        found: dict[str, tuple[Any, list[Defect]]] = {}
        for file in self.folder.with_suffix([".xml"]):
            with self.noting_problems(file):
                root = fromstring(read_text(self.folder.root / file)[0].strip())
                if root.tag == "annotations":
                    raise InputError("is CVAT's own format. Export the task as COCO, YOLO or Pascal VOC")
                if root.tag == "annotation":
                    # The file's own name comes first, since <filename> is often stale.
                    image = self.image_named(stem_of(file), root.findtext("filename") or "", beside=parent_of(file))
                    self.label_files[image] = file
                    found[image] = self._read_objects(root, file, image)
        for image in self.images:
            size, defects = found.get(image, (None, []))
            read = partial(_checked, defects, size, self.folder.root / self.label_files[image]) if defects else None
            stray = image not in found and image not in splits and bool(splits)
            self.add(image, [defect.label for defect in defects], read, UNUSED if stray else splits.get(image))

    def shared_files(self) -> list[str]:
        return self.folder.named("labelmap.txt", "classes.txt")

    def write_labels(self, item: ImageItem, target: Path) -> None:
        root = _element(
            "annotation", folder=posixpath.basename(parent_of(item.name)), filename=posixpath.basename(item.name)
        )
        root.append(_element("size", width=item.size[1], height=item.size[0], depth=item.encoding.channels))
        SubElement(root, "segmented").text = "0"
        for defect in item.defects:
            if defect.record is not None:
                root.append(copy.deepcopy(defect.record))
                continue
            left, top, right, bottom = defect.bounds
            cut = int(min(left, top) == 0 or right == item.size[1] or bottom == item.size[0])
            root.append(entry := _element("object", name=defect.label, pose="Unspecified", truncated=cut, difficult=0))
            entry.append(_element("bndbox", xmin=left + 1, ymin=top + 1, xmax=right, ymax=bottom))
        indent(root, "\t")
        file = posixpath.join(parent_of(self.label_files[item.sources[0].name]), f"{stem_of(item.name)}.xml")
        put_text(target / file, tostring(root, encoding="unicode") + "\n")

    def write_index(self, kept: Sequence[ImageItem], added: Sequence[ImageItem], target: Path) -> None:
        for own in self.lists:
            own.write(kept, added, target)

    def _read_objects(self, root: Element, file: str, image: str) -> tuple[tuple[int, int], list[Defect]]:
        height, width = (int(float(root.findtext(f"size/{side}") or 0)) for side in ("height", "width"))
        size = (height, width) if height and width else read_encoding(self.folder.root / image).size
        defects = []
        for number, entry in enumerate(root.findall("object"), 1):
            with self.noting_problems(file, f", object {number}"):
                left, top, right, bottom = (float(_text(entry, f"bndbox/{edge}")) for edge in EDGES)
                box = inside((left - 1, top - 1, right, bottom), size)
                defects.append(Defect(_text(entry, "name"), box, record=entry))
        return size, defects


def _text(entry: Element, path: str) -> str:
    if text := (entry.findtext(path) or "").strip():
        return text
    raise KeyError(path)


def _element(tag: str, **children: object) -> Element:
    element = Element(tag)
    for name, value in children.items():
        SubElement(element, name).text = str(value)
    return element


def _checked(defects: list[Defect], size: tuple[int, int], path: Path, item: ImageItem) -> list[Defect]:
    require_size(item, size, path)
    return defects
