"""Recordings in class folders, or labelled by metadata.csv."""

import csv
import io
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from flawsmith.data.signals import SignalItem, Tape, role_of
from flawsmith.errors import InputError
from flawsmith.formats import metadata
from flawsmith.formats.class_folders import class_labels
from flawsmith.formats.folder import Folder, folded, stem_of, suffix_of
from flawsmith.formats.layout import Layout
from flawsmith.formats.metadata import Facts
from flawsmith.formats.text import inert, put_text, require_small
from flawsmith.imaging import codec

BINARY_SUFFIXES = (".wav", ".flac", ".mat", ".npy", ".npz", ".tdms", ".uff", ".unv", ".uff58")
SUFFIXES = (*BINARY_SUFFIXES, ".csv", ".tsv", ".txt", ".lvm", ".dat", ".asc")
RATES = (1e-3, 1e9)
NOT_RECORDINGS = r"metadata|synthetic|readme.*|licen[cs]e.*|notes?|credits?|changelog"
# A file's own rate may differ this much from metadata.csv, since headers round the time step.
ROUNDING = 0.02


class Recordings(Layout):
    name = "recordings"

    @classmethod
    def recognises(cls, folder: Folder) -> bool:
        return len(_recording_names(folder)) > len(folder.with_suffix(codec.SUFFIXES))

    @classmethod
    def linkable(cls, folder: Folder) -> list[str]:
        """Each is opened, and refused unless it is a recording."""
        return _recording_names(folder)

    def read(self) -> None:
        self.task = "signals"
        facts = self.read_facts(_recording_names(self.folder))
        labels, before = class_labels(self, facts), len(self.problems)
        for (name, own), label in zip(facts.items(), labels, strict=True):
            with self.noting_problems(name):
                self.items.append(self._open(name, label, own))
        self.left_out = self.problems[before:]
        self.settle({name for name, own in facts.items() if "channel" in own})

    def settle(self, chosen: set[str]) -> None:
        """Give all items the same channels and one rate: the lowest, so that bandwidth cannot tell a class.

        Synthetic files have no say in that, so real ones read the same with and without them.
        """
        real = [item for item in self.items if not item.synthetic] or self.items
        rates = sorted({item.tape.rate for item in real if item.tape.rate})
        listed = ", ".join(f"{rate:g}" for rate in rates)
        if rateless := [item for item in real if not item.tape.rate]:
            advice = "Give it in a `sample_rate` column of metadata.csv."
            if rates:
                self.problems += [
                    f"{item.where}: has no sample rate, and other files have {listed} Hz. {advice}" for item in rateless
                ]
            else:
                self.warnings.append(f"No file gives a sample rate, so all are taken to have the same. {advice}")
        if rates and rates[-1] > (1 + ROUNDING) * rates[0]:
            self.warnings.append(f"The files have the rates {listed} Hz. All are resampled to {rates[0]:g} Hz.")
        settled = dict(zip(real, self._with_common_channels(real, chosen), strict=True))
        for item in set(self.items) - set(real):
            settled[item] = item
            with suppress(InputError):  # nothing reads it beside the real ones
                settled[item] = item.with_channels(settled[real[0]].channels)
        self.items = [replace(settled[item], rate=rates[0] if rates else None) for item in self.items]

    def facts_of(self, item: SignalItem) -> Facts:  # type: ignore[override]
        numbers = {"sample_rate": item.rate, "rpm": item.rpm}
        facts = super().facts_of(item) | {key: f"{value:.7g}" for key, value in numbers.items() if value}
        # In another format than its example's, it holds just the channels that are used.
        return facts if suffix_of(item.name) == suffix_of(item.sources[0].name) else facts | {"channel": ""}

    def write_index(self, kept: Sequence[SignalItem], added: Sequence[SignalItem], target: Path) -> None:
        """Without a metadata.csv of the user's, one of ours lists every file."""
        if self.metadata or not added:
            return
        rows = [
            (metadata.file_cell(i.name), inert(i.label), i.tape.rate or "", i.rpm or "", inert(i.group or i.name))
            for i in (*kept, *added)
        ]
        csv.writer(text := io.StringIO()).writerows([("file", "label", "sample_rate", "rpm", "group"), *rows])
        put_text(target / metadata.FILE_NAME, text.getvalue())

    def _open(self, name: str, label: str, facts: Facts) -> SignalItem:
        from flawsmith.formats.tapes.columns import MOST_CHANNELS, matching

        wanted = [part.strip() for part in facts.get("channel", "").split("|") if part.strip()]
        tape, rate = open_tape(self.folder.root / name, wanted), _positive(facts, "sample_rate")
        if len(tape.channels) > MOST_CHANNELS:
            raise InputError(f"has {len(tape.channels)} channels, over the limit of {MOST_CHANNELS}. Save fewer")
        if (stated := rate or tape.rate) is not None and not RATES[0] <= stated <= RATES[1]:
            raise InputError(f"its sample rate would be {stated:g} Hz. Correct its times, or the rate")
        if rate and tape.rate and abs(rate / tape.rate - 1) > ROUNDING:
            raise InputError(
                f"the file says {tape.rate:g} Hz, but metadata.csv says {rate:g} Hz. Correct the wrong one"
            )
        if unknown := [one for one in wanted if not matching(one, tape.channels)]:
            raise InputError(f"has no channel {unknown[0]!r}. Choose from: {', '.join(tape.channels)}")
        picked = [tape.channels.index(own) for one in wanted for own in matching(one, tape.channels)]
        return SignalItem(
            name=name,
            content=self.folder.root / name,
            label=label,
            split=facts["split"],
            group=facts["group"],
            tape=replace(tape, rate=rate or tape.rate),
            picked=tuple(picked or range(len(tape.channels))),
            rate=None,
            rpm=_positive(facts, "rpm") or (tape.rpm if tape.rpm and 0 < tape.rpm < math.inf else None),
        )

    def _with_common_channels(self, items: list[SignalItem], chosen: set[str]) -> list[SignalItem]:
        """Matched by name where the files share names, else by position."""
        roles = [{role_of(item.tape.channels[index]): index for index in item.picked} for item in items]
        common = [role for role in (roles[0] if roles else ()) if all(role in own for own in roles)]
        counts = {len(item.picked) for item in items}
        distinct = all(len(own) == len(item.picked) for own, item in zip(roles, items, strict=True))
        if len(counts) > 1 and (chosen or not distinct or not common or common[0].removeprefix("column ").isdigit()):
            fewest, most = (pick(items, key=lambda item: len(item.picked)) for pick in (min, max))
            self.problems.append(
                f"{most.where}: has the channels {', '.join(most.tape.channels)}, but {fewest.name} has "
                f"{', '.join(fewest.tape.channels)}. Name those to use in a `channel` column of metadata.csv."
            )
        elif distinct and common and (len(counts) > 1 or counts == {len(common)}):
            if len(counts) > 1:
                self.warnings.append(f"Only the channels that all files have are used: {', '.join(common)}.")
            return [replace(i, picked=tuple(own[role] for role in common)) for i, own in zip(items, roles, strict=True)]
        return items


def open_tape(path: Path, wanted: Sequence[str] = ()) -> Tape:
    # Imported here, since images should not wait for the audio and MATLAB libraries.
    from flawsmith.formats.tapes import columns, instruments, text, variables, wav

    suffix = path.suffix.lower()
    if suffix in wav.SUFFIXES:
        return wav.open_tape(path)
    if suffix == ".npy":
        return variables.open_npy(path)
    require_small(path, columns.MAX_PARSED_BYTES)
    parse = next((own.parse for own in (variables, instruments) if suffix in own.SUFFIXES), text.parse)
    return columns.tape_of(lambda: parse(path), wanted)


def _recording_names(folder: Folder) -> list[str]:
    # Some loggers name each file by the time, with dots and no extension.
    stamped = [f".{number:02d}" for number in range(60)]
    names = folder.with_suffix([*SUFFIXES, *stamped])
    return [name for name in names if not re.fullmatch(NOT_RECORDINGS, stem_of(name).lower())]


def _positive(facts: Facts, column: str) -> float | None:
    if column not in facts:
        return None
    written = facts[column]
    match = re.fullmatch(r"(\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)(k?)(?:hz|rpm)?", "".join(folded(written).split()))
    if match and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", match[1]) and not match[2] and float(match[1][:-4]) < 100:
        raise InputError(
            f"its {column} in metadata.csv, {written!r}, could be thousands or not. Write it without a separator"
        )
    if not match or not 0 < (value := float(match[1].replace(",", "."))) < math.inf:
        raise InputError(f"its {column} in metadata.csv, {written!r}, is not a positive number. Correct it")
    return value * (1000 if match[2] else 1)
