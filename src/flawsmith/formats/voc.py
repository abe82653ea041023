"""Pascal VOC: an XML file for each image. Its boxes count pixels from 1 and include both ends."""

import copy
import posixpath
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from defusedxml.ElementTree import fromstring

from flawsmith.data.dataset import UNUSED
from flawsmith.data.defects import Defect
from flawsmith.data.images import ImageItem
from flawsmith.errors import InputError
from flawsmith.formats.annotated import AnnotatedLayout, class_name, files_with, inside, require_size
from flawsmith.formats.folder import Folder, folders_of, parent_of
from flawsmith.formats.image_lists import find_lists, listed_splits
from flawsmith.formats.text import put_text, read_text
from flawsmith.imaging.codec import read_encoding

EDGES = ("xmin", "ymin", "xmax", "ymax")
MAX_NESTING = 32


class Voc(AnnotatedLayout):
    name = "voc"

    @classmethod
    def recognises(cls, folder: Folder) -> bool:
        if not files_with(folder, ".xml", "<annotation"):
            return False
        # Of a task with polygons, CVAT writes the masks, and XML files with no object.
        masks = any(map(_is_mask, folder.files))
        return not masks or bool(files_with(folder, ".xml", "<object", every=True))

    def read(self) -> None:
        self.images = [name for name in self.images if not _is_mask(name)]
        self.lists = find_lists(self, {name for name in self.folder.files if "/Segmentation/" in name})
        splits = listed_splits(self.lists)
        found: dict[str, tuple[Any, list[Defect]]] = {}
        for file in self.folder.with_suffix([".xml"]):
            with self.noting_problems(file):
                root = fromstring(read_text(self.folder.root / file)[0].strip())
                if root.tag == "annotations":
                    raise InputError("is CVAT's own format. Export the task as COCO, YOLO or Pascal VOC")
                if root.tag == "annotation":
                    _require_shallow(root)
                    self.claim(image := self.image_of(file, (root.findtext("filename") or "").strip()), file)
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
        put_text(target / self.label_path(item, ".xml"), tostring(root, encoding="unicode") + "\n")

    def _read_objects(self, root: Element, file: str, image: str) -> tuple[tuple[int, int], list[Defect]]:
        height, width = (int(float(root.findtext(f"size/{side}") or 0)) for side in ("height", "width"))
        size = (height, width) if height and width else read_encoding(self.folder.root / image).size
        defects = []
        for number, entry in enumerate(root.findall("object"), 1):
            with self.noting_problems(file, f", object {number}"):
                left, top, right, bottom = (float(_text(entry, f"bndbox/{edge}").replace(",", ".")) for edge in EDGES)
                box = inside((left - 1, top - 1, right, bottom), size)
                defects.append(Defect(class_name(_text(entry, "name")), box, record=entry))
        return size, defects


def _is_mask(name: str) -> bool:
    return "SegmentationClass" in name and any(own.startswith("segmentationclass") for own in folders_of(name))


def _require_shallow(root: Element) -> None:
    """Objects are copied and written by recursion."""
    level = [root]
    for _ in range(MAX_NESTING):
        if not (level := [child for element in level for child in element]):
            return
    raise InputError(f"is nested over {MAX_NESTING} elements deep. Export it again")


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
