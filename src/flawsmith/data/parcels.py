"""Results on their way from one process of a run to another. Both ends hold the same real items."""

import io
import pickle
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

import cloudpickle

from flawsmith import team
from flawsmith.data.dataset import Item


class Parcels:
    """The `known` items, and the readers and writers that they hold, travel as their numbers."""

    def __init__(self, known: Iterable[Item]) -> None:
        self._known: list[object] = []
        for item in known:
            holders = [item, *filter(None, [getattr(item, "tape", None)])]
            parts = (getattr(holder, field.name) for holder in holders for field in fields(holder))
            self._known += [*holders, item.cache_key, *filter(callable, parts)]
        self._numbers = {id(own): number for number, own in enumerate(self._known)}

    def gathered(self, own: Any) -> list[Any]:
        """What each member of the team brings, by rank."""
        return [own] if team.size() == 1 else [self.unpack(parcel) for parcel in team.gathered(self.pack(own))]

    def pack(self, value: object) -> bytes:
        numbers = self._numbers

        class Packer(cloudpickle.Pickler):
            def persistent_id(self, own: object) -> int | None:
                return numbers.get(id(own))

            def reducer_override(self, own: object) -> Any:
                if isinstance(own, Item) and isinstance(own.content, Path):  # the other end may not see that file
                    return type(own).__new__, (type(own),), vars(own) | {"content": own.read_bytes()}
                return super().reducer_override(own)

        Packer(stream := io.BytesIO()).dump(value)
        return stream.getvalue()

    def unpack(self, parcel: bytes) -> Any:
        known = self._known

        class Unpacker(pickle.Unpickler):
            def persistent_load(self, number: int) -> object:
                return known[number]

        return Unpacker(io.BytesIO(parcel)).load()
