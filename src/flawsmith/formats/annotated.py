"""What the formats with masks or boxes share."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from flawsmith.data.dataset import CLEAN
from flawsmith.data.defects import Box, Defect
from flawsmith.data.images import ImageItem
from flawsmith.errors import InputError
from flawsmith.formats.folder import Finder, Folder
from flawsmith.formats.layout import Layout
from flawsmith.formats.metadata import Facts
from flawsmith.imaging.codec import SUFFIXES
from flawsmith.imaging.geometry import Size

# A box may pass its image's edge by this many pixels, or this share of the side, and still be a slip of the mouse.
SLIP_PIXELS, SLIP_SHARE = 2.0, 0.02
SNIFFED_FILES, SNIFFED_BYTES = 40, 2**20

DefectReader = Callable[[ImageItem], Sequence[Defect]]


class AnnotatedLayout(Layout):
    def __init__(self, folder: Folder, good: str | None = None) -> None:
        super().__init__(folder, good)
        self.task = "boxes"
        self.label_files: dict[str, str] = {}  # by image name
        self.good_hint, self.good = good, CLEAN

    @cached_property
    def images(self) -> list[str]:
        return self.folder.with_suffix(SUFFIXES)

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

    def image_named(self, *written: str, beside: str = "") -> str:
        """The one image that the first telling name means."""
        for name in written:
            found = self.finder.find(name, beside)
            if len(found) == 1:
                return found[0]
            if found:
                raise InputError(f"the image {name!r} could be {' or '.join(found[:3])}. Give its folder")
        raise InputError(f"the image {written[0]!r} is missing. Add it, or remove its labels")

    def companions(self, item: ImageItem) -> list[str]:
        return [self.label_files[item.name]] if item.name in self.label_files else []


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


def files_with(folder: Folder, suffix: str, *words: str) -> list[str]:
    """Those of the first few files of a type that contain one of the words, so that a broken file is still known."""
    needles = [word.encode(encoding) for word in words for encoding in ("ascii", "utf-16-le")]

    def matches(name: str) -> bool:
        with (folder.root / name).open("rb") as file:
            start = file.read(SNIFFED_BYTES)
        return any(needle in start for needle in needles)

    return [name for name in folder.with_suffix([suffix])[:SNIFFED_FILES] if matches(name)]


def put_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")
