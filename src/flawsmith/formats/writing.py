"""Writes real and synthetic items in the layout that the real ones came in."""

import posixpath
import re
import shutil
import stat
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from reflink_copy import reflink

from flawsmith.data.dataset import EXCERPT, SYNTHETIC_PREFIX, DataSet, Item
from flawsmith.formats.folder import stem_of
from flawsmith.formats.layout import Layout
from flawsmith.formats.metadata import FILE_NAME, MetadataFile
from flawsmith.parallel import thread_map

KEPT_STEM = 60


def write_dataset(data: DataSet, synthetic: Iterable[Item], target: Path, other_files: bool = False) -> list[Item]:
    """Copy the items of `data`, add the synthetic ones, and return those under their new names.

    With `other_files`, whatever else lay in the user's folder is copied too.
    """
    layout: Layout = data.layout
    target.mkdir(parents=True, exist_ok=True)
    names = {*layout.shared_files(), *(name for item in data.items for name in layout.companions(item))}
    if other_files:
        owned = {name for item in layout.items for name in (item.name, *layout.companions(item))}
        names.update(set(layout.folder.files) - owned)
    copies = {name: layout.folder.root / name for name in names} | {item.name: item.content for item in data.items}
    for _ in thread_map(lambda name: _put(copies[name], target / name), copies):
        pass

    def add(numbered: tuple[int, Item]) -> Item:
        name = _name_for(*numbered, layout)
        _put(numbered[1].content, target / name)
        item = replace(numbered[1], name=name, content=target / name)
        if layout.companions(item.sources[0]):  # a clean image may have no label file
            layout.write_labels(item, target)
        return item

    added = list(thread_map(add, enumerate(synthetic, _first_free_number(layout))))
    layout.write_index(data.items, added, target)
    _write_metadata(layout, data, added, target)
    return added


def _put(content: Path | bytes, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Path):
        try:  # unlike a link, a clone shares its blocks only until either file is edited
            reflink(content, path)
            path.chmod(path.stat().st_mode | stat.S_IWUSR)
        except OSError:  # the library's own copy fails on drives that have no permissions
            shutil.copyfile(content, path)
    else:
        path.write_bytes(content)


def _name_for(number: int, item: Item, layout: Layout) -> str:
    source, suffix = stem_of(item.sources[0].name)[:KEPT_STEM], posixpath.splitext(item.name)[1]
    prefix = f"{EXCERPT}_" if item.method == EXCERPT else SYNTHETIC_PREFIX
    return posixpath.join(layout.directory_for(item), f"{prefix}{number:05d}_{source}{suffix}")


def _first_free_number(layout: Layout) -> int:
    matches = (re.match(rf"{SYNTHETIC_PREFIX}(\d+)", stem_of(item.name)) for item in layout.items)
    return max((int(match[1]) for match in matches if match), default=0) + 1


def _table_for(item: Item, layout: Layout) -> MetadataFile | None:
    """The metadata.csv that lists the item's example, or else one in a folder above it."""
    listing = (table for table in layout.metadata if item.sources[0].name in table.facts)
    above = (table for table in layout.metadata if item.name.startswith(table.name[: -len(FILE_NAME)]))
    return next(listing, None) or next(above, None)


def _write_metadata(layout: Layout, data: DataSet, added: list[Item], target: Path) -> None:
    kept = {item.name for item in data.items}
    for table in layout.metadata:
        own = [item for item in added if _table_for(item, layout) is table]
        if not own and kept.issuperset(table.facts):
            _put(layout.folder.root / table.name, target / table.name)
        elif own or not kept.isdisjoint(table.facts):
            table.write(
                target,
                kept,
                (table.facts.get(item.sources[0].name, {"label": item.label}) | layout.facts_of(item) for item in own),
            )
