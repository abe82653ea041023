"""`images/` beside `masks/`. A mask is binary, soft, indexed, or has a colour for each class."""

import posixpath
import re
from collections import defaultdict
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from flawsmith.data.dataset import CLEAN, UNLABELLED, UNUSED
from flawsmith.data.defects import Defect, defects_in
from flawsmith.data.images import ImageItem
from flawsmith.errors import InputError
from flawsmith.formats.annotated import AnnotatedLayout, require_size
from flawsmith.formats.class_folders import class_folders_of
from flawsmith.formats.folder import Finder, Folder, folded, parent_of, stem_of, usual_good
from flawsmith.formats.text import read_text
from flawsmith.imaging import codec
from flawsmith.parallel import thread_map

MASK_FOLDERS = {"masks", "mask", "ground_truth", "groundtruth", "gt", "annotations", "labels", "segmentationclass"}
NAME_FILES = ("class_names.txt", "classes.txt", "labels.txt", "labelmap.txt")
MASK_ENDING = r"[_-](mask|gt|label|seg)$"
# More grey levels than this are the soft edge of one class, not many classes.
MOST_INDICES = 32
IGNORED_INDEX = 255


class MaskFolders(AnnotatedLayout):
    """A mask's pixels are read as codes: a grey level, a palette index, or a colour packed into one number."""

    name = "masks"

    @classmethod
    def recognises(cls, folder: Folder) -> bool:
        return len({_is_mask(name) for name in folder.with_suffix(codec.SUFFIXES)}) == 2

    def read(self) -> None:
        self.task, self.name_files = "masks", self.folder.named(*NAME_FILES)
        masks = [name for name in self.images if _is_mask(name)]
        self.images = [name for name in self.images if not _is_mask(name)]
        self._pair(masks)
        codes = dict(zip(self.label_files, thread_map(self._codes_in, self.label_files), strict=True))
        self.folders = dict(
            zip(self.images, class_folders_of([_without_images(name) for name in self.images]), strict=True)
        )
        self.good = self.names_clean or usual_good(self.folders.values()) or CLEAN
        self.names = self._name_codes(codes)
        for image in self.images:
            self._add(image, codes.get(image, set()))
        if blank := [item.name for item in self.items if item.split == UNUSED]:
            self.warnings.append(f"{len(blank)} images of a defect class have no defect in a mask (first: {blank[0]}).")

    def shared_files(self) -> list[str]:
        return self.name_files

    def write_labels(self, item: ImageItem, target: Path) -> None:
        example = self.label_files[item.sources[0].name]
        like = codec.read_encoding(self.folder.root / example)
        numbers = {name: code for code, name in self.names.items()}
        codes = np.zeros(item.size, np.uint32 if max(numbers.values(), default=0) > 255 else np.uint8)
        for defect in item.defects:
            defect.draw(codes, numbers.get(defect.label, self.full))
        ending = stem_of(example)[len(stem_of(item.sources[0].name)) :]
        path = target / parent_of(example) / (stem_of(item.name) + ending + posixpath.splitext(example)[1])
        path.parent.mkdir(parents=True, exist_ok=True)
        if like.mode == "P":
            (image := Image.fromarray(codes)).putpalette(like.palette)
            image.save(path, like.format, **like.options)
            return
        colours = 3 if like.channels >= 3 else 1
        planes = [
            np.where(codes >> 24, codes >> 8 * n & 255, codes) if self.coloured else codes for n in range(colours)
        ]
        planes += [np.full(item.size, 2**like.bits - 1)] * (like.channels - colours)
        path.write_bytes(codec.encode(np.dstack(planes).astype(f"uint{like.bits}"), like))

    def split_for(self, image: str) -> str | None:
        return None

    def _pair(self, masks: list[str]) -> None:
        by_stem = defaultdict(list)
        for image in self.images:
            by_stem[folded(stem_of(image))].append(image)
        for mask in masks:
            stem = folded(stem_of(mask))
            candidates = by_stem.get(stem) or by_stem.get(re.sub(MASK_ENDING, "", stem), [])
            with self.noting_problems(mask):
                found = Finder(candidates).find(stem_of(candidates[0]), parent_of(mask)) if candidates else []
                if len(found) != 1:
                    raise InputError(
                        f"it could belong to {' or '.join(found)}. Mirror the images' folders"
                        if found
                        else "its image is missing. Add it, or remove the mask"
                    )
                if self.label_files.setdefault(found[0], mask) != mask:
                    raise InputError(
                        f"{found[0]} already has the mask {self.label_files[found[0]]}. Join the two into one"
                    )

    def _codes_in(self, image: str) -> set[int]:
        with self.noting_problems(self.label_files[image]):
            codes = _read_codes(self.folder.root / self.label_files[image])
            size = codec.read_encoding(self.folder.root / image).size
            if codes.shape != size:
                raise InputError(
                    f"has {codes.shape[1]}×{codes.shape[0]} pixels, but {image} has {size[1]}×{size[0]}. "
                    "Export it at the image's size"
                )
            return set(np.unique(codes[codes > 0]).tolist())
        return set()

    def _name_codes(self, codes: dict[str, set[int]]) -> dict[int, str]:
        """The class of each code; nothing where masks only say defect or not."""
        used = sorted(set().union(*codes.values()))
        encodings = [codec.read_encoding(self.folder.root / self.label_files[i]) for i, own in codes.items() if own][
            :50
        ]
        self.coloured = any(code >> 24 for code in used)
        self.full = max(used, default=255)
        soft = any(len(own) > MOST_INDICES for own in codes.values()) or any(own.format == "JPEG" for own in encodings)
        self.threshold = self.full // 2 if soft else 0
        if soft or (len(used) <= 1 and not (self.name_files and self.full < MOST_INDICES)):
            return {}
        if IGNORED_INDEX in used and used[-2] < MOST_INDICES:
            used.remove(IGNORED_INDEX)
        listed = _listed_names(self.folder.root / self.name_files[0]) if self.name_files else {}
        names: dict[int, str] = {}
        for code in used:
            homes = {self.folders[image] for image, own in codes.items() if code in own}
            by_folder = homes.pop() if len(homes) == 1 and len(set(self.folders.values())) > 1 else None
            plain = "colour {:02x}{:02x}{:02x}".format(*code.to_bytes(4, "little")) if code >> 24 else f"class {code}"
            if listed and code not in listed and code < MOST_INDICES:
                self.problems.append(
                    f"{self.folder.root / self.name_files[0]}: has no name for mask value {code}. Add it."
                )
            names[code] = listed.get(code) or (by_folder if by_folder and by_folder not in names.values() else plain)
        return names

    def _add(self, image: str, codes: set[int]) -> None:
        folder, sorted_by_class = self.folders[image], len(set(self.folders.values())) > 1
        own = folder if folder not in (UNLABELLED, self.good) else "defect"
        labels = [self.names[code] for code in sorted(codes) if code in self.names]
        if not self.names and max(codes, default=0) > self.threshold:
            labels = [own]
        if labels:
            self.add(image, labels, partial(self._defects, labels[0]), self.split_for(image))
        elif folder == self.good or not sorted_by_class or self.names:
            self.add(image, split=self.split_for(image), label=self.good)
        else:
            self.add(image, split=UNUSED, label=own)

    def _defects(self, label: str, item: ImageItem) -> list[Defect]:
        path = self.folder.root / self.label_files[item.name]
        codes = _read_codes(path)
        require_size(item, codes.shape, path)
        if not self.names:
            return defects_in(label, codes > self.threshold)
        return [
            found
            for code, name in self.names.items()
            if name in item.present
            for found in defects_in(name, codes == code)
        ]


def _is_mask(name: str) -> bool:
    return not MASK_FOLDERS.isdisjoint(name.lower().split("/")[:-1])


def _without_images(name: str) -> str:
    return "/".join(
        part for part in name.split("/")[:-1] if part.lower() not in ("images", "image", "img", "imgs", "jpegimages")
    )


def _read_codes(path: Path) -> np.ndarray:
    encoding = codec.read_encoding(path)
    if encoding.mode == "P":
        with Image.open(path) as image:
            return np.asarray(image)
    pixels = codec.decode(path)
    if pixels.shape[2] < 3 or encoding.format == "JPEG" or (pixels[..., :2] == pixels[..., 1:3]).all():
        return pixels[..., 0] if pixels.shape[2] < 3 else pixels[..., :3].max(2)
    # With an opaque alpha as its top byte, a colour cannot be taken for a grey level.
    packed = cv2.cvtColor(pixels[..., :3], cv2.COLOR_RGB2RGBA).view("<u4")[..., 0]
    return np.where((pixels[..., :2] == pixels[..., 1:3]).all(2), pixels[..., 0], packed)


def _listed_names(path: Path) -> dict[int, str]:
    """A name to a line, in the order of the indices. CVAT adds a colour to each."""
    lines = [line.strip() for line in read_text(path)[0].splitlines() if line.strip() and line[0] != "#"]
    lines = [line for line in lines if line != "__ignore__"]
    start = 0 if re.match(r"\W*_*(background|bg|good|ok|clean|normal)", lines[0].lower() if lines else "") else 1
    names = {}
    for index, line in enumerate(lines, start):
        name, colour = re.fullmatch(r"(.*?)(?::(\d+,\d+,\d+):.*)?", line).groups()  # type: ignore[union-attr]
        names[index] = name
        if colour:
            names[int.from_bytes(bytes([*map(int, colour.split(",")), 255]), "little")] = name
    return names
