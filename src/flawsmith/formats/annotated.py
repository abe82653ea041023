"""What the formats with masks or boxes share."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from flawsmith.data.dataset import CLEAN
from flawsmith.data.defects import Box, Defect
from flawsmith.data.images import ImageItem
from flawsmith.errors import InputError
from flawsmith.formats.finder import Finder
from flawsmith.formats.folder import Folder, parent_of, stem_of, tidy
from flawsmith.formats.layout import Layout
from flawsmith.formats.metadata import Facts
from flawsmith.formats.text import first_bytes
from flawsmith.imaging.codec import SUFFIXES
from flawsmith.imaging.geometry import Size

if TYPE_CHECKING:
    from flawsmith.formats.image_lists import ImageList

# A box may pass its image's edge by this many pixels, or this share of the side, and still be a slip of the mouse.
SLIP_PIXELS, SLIP_SHARE = 2.0, 0.02
SNIFFED_FILES, SNIFFED_BYTES = 40, 2**20
INDEX_NAME = re.compile("annotation|instances|coco", re.IGNORECASE)
# Pictures that tools export beside the images and the class masks.
DRAWINGS = re.compile(r"(?:^|/)Segmentation(?!Class/|ClassPNG/)(?:Class|Object|Instance)\w*/")

DefectReader = Callable[[ImageItem], Sequence[Defect]]


class AnnotatedLayout(Layout):
    def __init__(self, folder: Folder, good: str | None = None) -> None:
        super().__init__(folder, good)
        self.task = "boxes"
        self.label_files: dict[str, str] = {}  # by image name
        self.lists: list[ImageList] = []
        self.good_hint, self.good = good, CLEAN

    @cached_property
    def images(self) -> list[str]:
        return images_in(self.folder)

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.images)

    @cached_property
    def facts(self) -> dict[str, Facts]:
        return self.read_facts(self.images)

    def add(
        self,
        name: str,
        labels: Sequence[str] = (),
        read: DefectReader | None = None,
        split: str | None = None,
        label: str | None = None,
    ) -> None:
        """An image with the class of each of its defects. Where anything says that it is held out, it is."""
        facts, present = self.facts[name], frozenset(labels)
        self.items.append(
            ImageItem(
                name=name,
                content=self.folder.root / name,
                label=Counter(labels).most_common(1)[0][0] if len(present) > 1 else next(iter(present), label or CLEAN),
                split=split if split and split != "train" else facts["split"],
                group=facts["group"],
                present=present,
                read_defects=read,
            )
        )

    def image_named(self, written: str, beside: str = "") -> str:
        return self._the_one(self.finder.find(written, beside), written)

    def image_of(self, file: str, stated: str = "") -> str:
        """The image of a label file. The file's own name comes first, since the name in it is often stale."""
        found = self.finder.find(file)
        if len(found) != 1 and stated:
            found = self.finder.find(f"./{parent_of(file)}/{stated}") or found
        return self._the_one(found, stated or stem_of(file))

    @staticmethod
    def _the_one(found: list[str], written: str) -> str:
        if len(found) > 1:
            raise InputError(f"the image {written!r} could be {' or '.join(found[:3])}. Give its folder")
        if not found:
            raise InputError(f"the image {written!r} is missing. Add it, or remove its labels")
        return found[0]

    def claim(self, image: str, file: str) -> None:
        """Make `file` the one that labels `image`."""
        if self.label_files.setdefault(image, file) != file:
            raise InputError(f"{image} is already labelled by {self.label_files[image]}. Join the two into one")

    def label_path(self, item: ImageItem, ending: str) -> str:
        """The label file of a synthetic item, beside that of its example."""
        return posixpath.join(parent_of(self.label_files[item.sources[0].name]), stem_of(item.name) + ending)

    def write_index(self, kept: Sequence[ImageItem], added: Sequence[ImageItem], target: Path) -> None:
        for own in self.lists:
            own.write(kept, added, target)

    def companions(self, item: ImageItem) -> list[str]:
        return [self.label_files[item.name]] if item.name in self.label_files else []


def images_in(folder: Folder) -> list[str]:
    return [name for name in folder.with_suffix(SUFFIXES) if not DRAWINGS.search(name)]


def class_name(written: object, number: object = "") -> str:
    """A class that is listed without a name goes by its number."""
    if not isinstance(written, str | int | float) or not (name := tidy(written) or str(number)):
        raise InputError("a class has no name. Give it one")
    # JSON and YAML can spell half a letter, which no file can hold.
    return name.encode(errors="replace").decode()


def inside(box: Sequence[float], size: Size) -> Box:
    """The box within its image, unless it is further out than a slip."""
    left, top, right, bottom = box
    height, width = size
    across, down = (max(SLIP_PIXELS, SLIP_SHARE * side) for side in (width, height))
    if not (-across <= left <= right <= width + across and -down <= top <= bottom <= height + down):
        edges = ", ".join(f"{edge:.0f}" for edge in box)
        raise InputError(f"the box ({edges}) is not inside its image of {width}×{height} pixels. Correct it")
    return min(max(left, 0), width - 1), min(max(top, 0), height - 1), min(right, width), min(bottom, height)


def require_size(item: ImageItem, stated: Size, where: Path) -> None:
    if stated != item.size:
        raise InputError(
            f"{where}: is for an image of {stated[1]}×{stated[0]} pixels, but {item.name} has "
            f"{item.size[1]}×{item.size[0]} when upright. Label the image as it is now."
        )


def sniffed(folder: Folder, names: Sequence[str]) -> list[str]:
    """A few of the files that hold something: those with a telling name, and others evenly spread."""
    own = [name for name in names if name not in folder.outside]
    telling = [name for name in own if INDEX_NAME.search(stem_of(name))][:SNIFFED_FILES]
    filled = (name for name in own if (folder.root / name).stat().st_size)
    return sorted({*telling, *islice(filled, SNIFFED_FILES), *own[:: 1 + len(own) // SNIFFED_FILES]})


def files_with(folder: Folder, suffix: str, *words: str, every: bool = False) -> list[str]:
    """The files of a type that contain one of the words, so that a broken file is still known. Few, unless `every`."""
    needles = [word.encode(encoding) for word in words for encoding in ("ascii", "utf-16-le", "utf-16-be")]
    names = folder.with_suffix([suffix])
    starts = ((name, start_of(folder, name)) for name in (names if every else sniffed(folder, names)))
    return [name for name, start in starts if any(needle in start for needle in needles)]


def start_of(folder: Folder, name: str) -> bytes:
    if name in folder.outside:
        return b""
    try:
        return first_bytes(folder.root / name, SNIFFED_BYTES)
    except OSError as error:
        raise InputError(f"{folder.root / name}: cannot be read ({error.strerror}). Check access to it.") from None
