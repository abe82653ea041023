"""Text files that name the images of a split, one to a line: VOC's ImageSets, and YOLO's train.txt."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from flawsmith.data.dataset import Item
from flawsmith.formats.annotated import AnnotatedLayout, put_text
from flawsmith.formats.folder import parent_of, stem_of
from flawsmith.formats.text import read_text


@dataclass(frozen=True)
class ImageList:
    name: str
    split: str | None
    lines: list[tuple[str, str | None]]  # each line with its ending, and the image that it names

    @classmethod
    def read(cls, layout: AnnotatedLayout, name: str, split: str | None) -> "ImageList":
        lines = read_text(layout.folder.root / name)[0].splitlines(keepends=True)
        found = [layout.finder.find(line, parent_of(name)) if line.strip() else [] for line in lines]
        return cls(name, split, [(line, own[0] if own else None) for line, own in zip(lines, found, strict=True)])

    def write(self, kept: Sequence[Item], added: Sequence[Item], target: Path) -> None:
        """A synthetic image is listed wherever its example is, and spelled the same way."""
        names = {item.name for item in kept}
        spelled = {image: self._portable(line, image) for line, image in self.lines if image}
        text = "".join(spelled[image] if image else line for line, image in self.lines if not image or image in names)
        for item in added:
            if example := spelled.get(item.sources[0].name):
                folder, slash, base = example.strip().replace("\\", "/").rpartition("/")
                own = stem_of(item.name) if base == stem_of(item.sources[0].name) else posixpath.basename(item.name)
                ending = example[len(example.rstrip("\r\n")) :] or "\n"
                text += ("" if text[-1:] in "\r\n" else ending) + folder + slash + own + ending
        put_text(target / self.name, text)

    def _portable(self, line: str, image: str) -> str:
        """An absolute path would lead a trainer back to the old data set."""
        if not PureWindowsPath(line.strip()).root:
            return line
        return f"./{posixpath.relpath(image, parent_of(self.name) or '.')}\n"


def listed_splits(lists: Sequence[ImageList]) -> dict[str, str]:
    """By image name. An image in several lists counts as held out."""
    ordered = (own for split in ("train", "val", "test") for own in lists if own.split == split)
    return {image: str(own.split) for own in ordered for _, image in own.lines if image}
