"""How long a window is, and how much of each recording is held in memory."""

from dataclasses import replace

import numpy as np

from flawsmith.data.dataset import DataSet
from flawsmith.data.signals import SignalItem, SignalSet
from flawsmith.errors import InputError

REVOLUTIONS, SECONDS_WITHOUT_RPM, SAMPLES_WITHOUT_RATE = 4, 0.2, 2048
SHORTEST, LONGEST = 32, 2**17
WINDOWS_PER_CLASS = 6
WORKING_SAMPLES, WORKING_WINDOWS = 24_000_000, 12_000


def default_window(train: SignalSet) -> int:
    """Several turns of the slowest shaft, if the shortest class still gives a few windows of that."""
    first = train.items[0]
    turns = [item.revolution for item in train.items if item.revolution]
    wanted = (
        REVOLUTIONS * max(turns) if turns else SECONDS_WITHOUT_RPM * first.rate if first.rate else SAMPLES_WITHOUT_RATE
    )
    lengths = [[item.length for item in items] for items in train.by_class.values() if items]
    # A recording is halved to give windows room to slide, unless its class has plenty of others.
    room = min(min(sum(own) / WINDOWS_PER_CLASS, np.median(own) / (2 if len(own) < 20 else 1)) for own in lengths)
    window, shortest = int(min(2 ** np.ceil(np.log2(wanted)), room, LONGEST)), min(map(min, lengths))
    return max(SHORTEST, min(window, shortest) if 2 * shortest >= window else window)


def windowed(data: SignalSet, window: int, rate: float | None) -> SignalSet:
    """At this rate and window. Where that is too much for memory, long recordings give a stretch from their middle."""
    if not SHORTEST <= window <= LONGEST:
        raise InputError(f"--window {window}: out of range. Give from {SHORTEST} to {LONGEST} samples.")
    items = [replace(item, window=window, rate=rate, span=None) for item in data.items]
    left = min(WORKING_WINDOWS, WORKING_SAMPLES // (window * len(items[0].picked)))
    stretches: dict[SignalItem, SignalItem] = {}
    for place, item in enumerate(sorted(items, key=lambda own: own.length)):
        share = max(1, left // (len(items) - place))
        start = (item.length - share * window) // 2
        stretches[item] = item.part(start, start + share * window) if item.amount > share else item
        left -= stretches[item].amount
    return data.having(stretches[item] for item in items)


def cut_like(data: DataSet, other: DataSet) -> DataSet:
    """Recordings with the channels, rate and window of `other`. Images stay as they are."""
    if data.kind != "signals":
        return data
    like = other.items[0]
    return windowed(data.having(item.with_channels(like.channels) for item in data.items), like.window, like.rate)


def window_cautions(train: SignalSet) -> list[str]:
    first = train.items[0]
    turns = [first.window / item.revolution for item in train.items if item.revolution]
    if not turns or min(turns) >= REVOLUTIONS or not first.rate:
        return []
    return [
        f"A window of {first.window} samples spans only {min(turns):.1f} turns of the shaft and resolves "
        f"{first.rate / first.window:.1f} Hz: too short to tell fault frequencies apart. "
        "Longer recordings would allow more."
    ]


def time_block(item: SignalItem, number: int, blocks: int) -> tuple[list[SignalItem], list[SignalItem]]:
    """What trains and what is held out, when block `number` of one recording is. A gap lies between them."""
    blocks = min(blocks, item.amount // 2)
    if number >= blocks or blocks < 2:
        return [item], []
    start, stop = (item.length * edge // blocks for edge in (number, number + 1))
    gap = item.window // 2
    rest = [item.part(0, start - gap), item.part(stop + gap, item.length)]
    return [own for own in rest if own.amount > 0], [
        replace(item.part(start, stop), group=f"{item.group}, block {number + 1}")
    ]
