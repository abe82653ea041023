"""`images/` beside `masks/`. A mask is binary, soft, indexed, or has a colour for each class."""

import posixpath
import re
from functools import partial
from pathlib import Path

import numpy as np

from flawsmith.data.dataset import CLEAN, UNLABELLED, UNUSED
from flawsmith.data.defects import Defect, defects_in
from flawsmith.data.images import ImageItem
from flawsmith.errors import InputError
from flawsmith.formats.annotated import AnnotatedLayout, images_in
from flawsmith.formats.class_folders import class_folders_of
from flawsmith.formats.folder import Folder, folded, folders_of, parent_of, stem_of, usual_good, usual_spellings
from flawsmith.formats.image_lists import find_lists, listed_splits
from flawsmith.formats.mask_codes import (
    FIRST_COLOUR,
    MOST_INDICES,
    MaskSummary,
    encode_codes,
    listed_names,
    plain_name,
    read_codes,
)
from flawsmith.imaging import codec
from flawsmith.parallel import thread_map

MASK_FOLDER = re.compile(
    r"(?:(?:train|val|valid|test|gt|seg|binary)[_-])?masks?|ground_?truth|gt|annotations|labels|segmentationclass(?:png)?"
)
IMAGE_FOLDERS = {"images", "image", "img", "imgs", "jpegimages"}
NAME_FILES = ("class_names.txt", "classes.txt", "labels.txt", "labelmap.txt", "_classes.csv")
MASK_ENDING = re.compile(r"[_-](mask|gt|label|seg)$", re.IGNORECASE)
IGNORED_INDEX = 255


class MaskFolders(AnnotatedLayout):
    name = "masks"

    @classmethod
    def recognises(cls, folder: Folder) -> bool:
        images, masks = _images_and_masks(folder)
        if not (images and masks):
            return False
        # A class of parts may well be called `mask` or `labels`.
        stems = {folded(stem_of(name)) for name in images}
        paired = any({own := folded(stem_of(mask)), MASK_ENDING.sub("", own)} & stems for mask in masks)
        named = any("masks" in folders_of(name) for name in masks)
        return paired or named or any(IMAGE_FOLDERS.intersection(folders_of(name)) for name in images)

    def read(self) -> None:
        self.task, self.name_files = "masks", self.folder.named(*NAME_FILES)
        self.images, masks = _images_and_masks(self.folder)
        self.lists = find_lists(self)
        splits = listed_splits(self.lists)
        for mask in masks:
            with self.noting_problems(mask):
                self.claim(self.image_of(mask, MASK_ENDING.sub("", stem_of(mask))), mask)
        self.summaries = dict(zip(self.label_files, thread_map(self._summarise, self.label_files), strict=True))
        folders = class_folders_of([_without_images(name) for name in self.images])
        self.folders = dict(zip(self.images, map(usual_spellings(folders).__getitem__, folders), strict=True))
        self.good = (
            self.good_hint if self.good_hint in self.folders.values() else usual_good(self.folders.values()) or CLEAN
        )
        self.used = sorted({code for own in self.summaries.values() for code in own.codes})
        self.threshold = max(self.used, default=0) // 2 if any(own.soft for own in self.summaries.values()) else 0
        self.names = {} if self._is_binary() else self._name_codes()
        labels = {image: self._labels_of(image) for image in self.images}
        defects = {label for own in labels.values() for label in own}
        sorted_by_class = not self.names and len(set(self.folders.values())) > 1
        for image, own in labels.items():
            if own:
                self.add(image, own, partial(self._defects, own[0]), splits.get(image))
            elif self.folders[image] in defects or (sorted_by_class and self.folders[image] != self.good):
                self.add(image, split=UNUSED, label=self.folders[image])
            else:
                self.add(image, split=splits.get(image), label=self.good)
        if blank := [item.name for item in self.items if item.split == UNUSED]:
            self.warnings.append(f"{len(blank)} images of a defect class have no defect in a mask (first: {blank[0]}).")

    def shared_files(self) -> list[str]:
        return self.name_files

    def write_labels(self, item: ImageItem, target: Path) -> None:
        example = self.label_files[item.sources[0].name]
        like = codec.read_encoding(self.folder.root / example)
        numbers = {name: code for code, name in self.names.items()}
        codes = np.zeros(item.size, np.uint32)
        for defect in item.defects:
            defect.draw(codes, numbers.get(defect.label, self.used[-1]))
        # What the example's mask has after its image's name, such as `_mask`.
        added = len(folded(stem_of(example))) - len(folded(stem_of(item.sources[0].name)))
        ending = stem_of(example)[-added:] if added > 0 else ""
        path = target / self.label_path(item, ending + posixpath.splitext(example)[1])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode_codes(codes, like))

    def _summarise(self, image: str) -> MaskSummary:
        with self.noting_problems(self.label_files[image]):
            encoding = codec.read_encoding(path := self.folder.root / self.label_files[image])
            size = codec.read_encoding(self.folder.root / image).size
            if encoding.size != size:
                raise InputError(
                    f"has {encoding.size[1]}×{encoding.size[0]} pixels, but {image} has {size[1]}×{size[0]}. "
                    "Export it at the image's size"
                )
            return MaskSummary.of(read_codes(path, encoding), encoding)
        return MaskSummary()

    def _is_binary(self) -> bool:
        """Whether masks only say defect or not. A part of a data set must get the same class names as the whole."""
        if self.threshold or not self.used:
            return True
        if len(self.used) > 1:
            return self.used == [1, 255] and all(len(own.codes) < 2 for own in self.summaries.values())
        is_white = MOST_INDICES <= self.used[0] < FIRST_COLOUR
        return is_white or not (self.name_files or set(self.folders.values()) == {UNLABELLED})

    def _name_codes(self) -> dict[int, str]:
        ignored = self.used[-1] == IGNORED_INDEX and self.used[-2] < MOST_INDICES
        listed: dict[int, str] = {}
        for file in self.name_files[:1]:
            with self.noting_problems(file):
                listed = listed_names(self.folder.root / file)
        names: dict[int, str] = {}
        for code in self.used[:-1] if ignored else self.used:
            homes = {self.folders[image] for image, own in self.summaries.items() if code in own.codes}
            by_folder = homes.pop() if len(homes) == 1 and len(set(self.folders.values())) > 1 else None
            if listed and code not in listed and code < MOST_INDICES:
                self.problems.append(
                    f"{self.folder.root / self.name_files[0]}: has no name for mask value {code}. Add it."
                )
            taken = by_folder in (*names.values(), self.good, UNLABELLED)
            names[code] = listed.get(code) or (by_folder if by_folder and not taken else plain_name(code))
        return names

    def _labels_of(self, image: str) -> list[str]:
        codes, folder = self.summaries.get(image, MaskSummary()).codes, self.folders[image]
        if self.names:
            return [self.names[code] for code in sorted(codes) if code in self.names]
        marked = max(codes, default=0) > self.threshold
        return [folder if folder not in (UNLABELLED, self.good) else "defect"] * marked

    def _defects(self, label: str, item: ImageItem) -> list[Defect]:
        path = self.folder.root / self.label_files[item.name]
        codes = read_codes(path, codec.read_encoding(path))
        if not self.names:
            return defects_in(label, codes > self.threshold)
        return [
            found
            for code, name in self.names.items()
            if name in item.present
            for found in defects_in(name, codes == code)
        ]


def _images_and_masks(folder: Folder) -> tuple[list[str], list[str]]:
    """Masks lie in a folder of masks, or beside their image with `_mask` or `_gt` after its name."""
    names = images_in(folder)
    homes = {own for own in set(map(parent_of, names)) if any(map(MASK_FOLDER.fullmatch, folded(own).split("/")))}
    bare = {name: name.rpartition(".")[0].lower() for name in names}
    known = set(bare.values())
    masks = {
        name
        for name, own in bare.items()
        if parent_of(name) in homes or (own.endswith(("_mask", "_gt")) and own.rpartition("_")[0] in known)
    }
    return [name for name in names if name not in masks], sorted(masks)


def _without_images(name: str) -> str:
    return "/".join(part for part in name.split("/")[:-1] if part.lower() not in IMAGE_FOLDERS)
