"""Text files that name the images of a split, one to a line: VOC's ImageSets, and YOLO's train.txt."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from flawsmith.data.dataset import Item
from flawsmith.formats.annotated import AnnotatedLayout
from flawsmith.formats.folder import folders_of, parent_of, split_named, stem_of, suffix_of
from flawsmith.formats.text import put_text, read_text
from flawsmith.imaging.codec import SUFFIXES


@dataclass(frozen=True)
class ImageList:
    name: str
    split: str | None
    encoding: str
    lines: list[tuple[str, str | None]]  # each line with its ending, and the image that it names

    @classmethod
    def read(cls, layout: AnnotatedLayout, name: str, split: str | None) -> "ImageList":
        text, encoding = "", "utf_8"
        with layout.noting_problems(name):
            text, encoding = read_text(layout.folder.root / name)
        lines, unknown = [], []
        for number, line in enumerate(text.splitlines(keepends=True), 1):
            # The image may be followed by its mask or its class.
            written = filter(None, (_path_in(line), *line.split()[:1]))
            found = next(filter(None, (layout.finder.find(own, parent_of(name)) for own in written)), [])
            if len(found) > 1:
                with layout.noting_problems(name, f", line {number}"):
                    layout.image_named(_path_in(line), beside=parent_of(name))
            elif line.strip() and not found:
                unknown.append(number)
            lines.append((line, found[0] if found else None))
        if unknown:
            layout.warnings.append(f"{name}: {len(unknown)} lines name no image (first: line {unknown[0]}).")
        return cls(name, split, encoding, lines)

    def write(self, kept: Sequence[Item], added: Sequence[Item], target: Path) -> None:
        """A synthetic image is listed wherever its example is, and spelled the same way."""
        names = {item.name for item in kept}
        spelled = {image: self._portable(line, image) for line, image in self.lines if image}
        text = "".join(spelled[image] if image else line for line, image in self.lines if not image or image in names)
        for item in added:
            if example := spelled.get(item.sources[0].name):
                ending = example[len(example.rstrip("\r\n")) :] or "\n"
                text += ("" if text[-1:] in "\r\n" else ending) + _line_for(item, example) + ending
        put_text(target / self.name, text, self.encoding)

    def _portable(self, line: str, image: str) -> str:
        """An absolute path would lead a trainer back to the old data set."""
        if not PureWindowsPath(_path_in(line)).root:
            return line
        return f"./{posixpath.relpath(image, parent_of(self.name) or '.')}\n"


def find_lists(layout: AnnotatedLayout, taken: Collection[str] = ()) -> list[ImageList]:
    """The lists that are named for a split, but for those `taken`. The labels of train1.png are no list."""
    names = [
        name
        for name in layout.folder.with_suffix([".txt"])
        if name not in taken and (split_named(stem_of(name)) or stem_of(name).lower() in ("trainval", "default"))
    ]
    return [
        ImageList.read(layout, name, split_named(stem_of(name)))
        for name in names
        if "imagesets" in folders_of(name) or not ("labels" in folders_of(name) or layout.finder.find(stem_of(name)))
    ]


def listed_splits(lists: Sequence[ImageList]) -> dict[str, str]:
    """By image name. An image in several lists counts as held out."""
    ordered = (own for split in ("train", "val", "test") for own in lists if own.split == split)
    return {image: str(own.split) for own in ordered for _, image in own.lines if image}


def _line_for(item: Item, example: str) -> str:
    """Spelled like its example's line, which may name a mask too."""
    named = rf"(?<![^/\\\s]){re.escape(stem_of(item.sources[0].name))}(?=(?:_\w+)?\.\w+(?:\s|$))"
    line, count = re.subn(named, lambda _: stem_of(item.name), example.strip())
    if count > 1 or (count and suffix_of(line) not in SUFFIXES):
        return line
    folder, slash, base = _path_in(example).replace("\\", "/").rpartition("/")
    return folder + slash + (posixpath.basename(item.name) if suffix_of(base) in SUFFIXES else stem_of(item.name))


def _path_in(line: str) -> str:
    return line.strip().strip('"')
