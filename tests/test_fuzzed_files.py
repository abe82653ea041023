"""Damaged files are read, or refused by name. Set FLAWSMITH_FUZZ to the number of cases for a longer search."""

import json
import os
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from layout_samples import EVERY_LAYOUT, write_any
from PIL import Image

import flawsmith
from flawsmith import InputError
from flawsmith.formats.writing import write_dataset

CASES = int(os.environ.get("FLAWSMITH_FUZZ", "12"))
TOKENS = [b"", b"-1", b"0", b"1e999", b"nan", b"9" * 30, b"null", b"[]", b"{}", b'"', b"../x", b"\0", b"\xff", b"\n"]
VALUES = [None, -1, 0, 1e308, float("nan"), 10**30, "", "x", "\ud800", True, [], [[]], [None] * 6, {}, {"a": 1}]


def with_another_value(content, rng):
    if not isinstance(content, dict | list) or not content or rng.random() < 0.1:
        return VALUES[rng.integers(len(VALUES))]
    keys = list(content) if isinstance(content, dict) else range(len(content))
    key = keys[rng.integers(len(keys))]
    content[key] = with_another_value(content[key], rng)
    return content


def damaged(raw, suffix, rng):
    way, place = rng.integers(6), int(len(raw) * rng.random() ** 3)  # mostly in the header
    if way == 0:
        return raw[:place]
    if way == 1:
        return raw[:place] + rng.bytes(1) + raw[place + 1 :]
    if way == 2:
        return raw[:place] + raw[rng.integers(len(raw)) :]
    if suffix == ".json":
        return json.dumps(with_another_value(json.loads(raw), rng)).encode()
    word = re.compile(rb"[\w.]+|.", re.DOTALL).search(raw, place)
    return raw[: word.start()] + TOKENS[rng.integers(len(TOKENS))] + raw[word.end() :]


def made_from(example):
    labels = {"read_defects": lambda _: example.defects} if hasattr(example, "defects") else {}
    return replace(example, sources=(example,), **labels)


def fuzz(root, files, out):
    """How many cases were refused. Those that are not must also be written."""
    rng, outcomes = np.random.default_rng(0), Counter()
    for number in range(CASES):
        path = files[number % len(files)]
        original = path.read_bytes()
        path.write_bytes(damaged(original, path.suffix, rng))
        try:
            problems = flawsmith.inspect(root)["problems"]
        except InputError as error:
            problems = [str(error)]
        for problem in problems:
            assert str(root) in problem
            assert re.search(r"\. [A-Z][^\n]*\.$", problem), f"no cure in: {problem}"
        if not problems:
            data = flawsmith.load(root)
            example = data.real("train").by_class[data.real("train").defects[0]][0]
            write_dataset(data.having([example]), [made_from(example)], out)
        outcomes[bool(problems)] += 1
        path.write_bytes(original)
    return outcomes[True]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("layout", EVERY_LAYOUT)
def test_damaged_labels_and_recordings(layout, tmp_path):
    root = write_any(tmp_path / "data", layout)
    by_place = {(path.parts[len(root.parts)], path.suffix): path for path in sorted(root.rglob("*.*"), reverse=True)}
    labels = [own for own in by_place.values() if own.suffix != ".png" or {"masks", "ground_truth"} & {*own.parts}]
    assert fuzz(root, labels or list(by_place.values()), tmp_path / "out") > 0


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("suffix", [".jpg", ".bmp", ".tif", ".webp"])
def test_damaged_images(suffix, tmp_path):
    root = write_any(tmp_path / "data", "class folders")
    (exif := Image.Exif())[274] = 6
    Image.open(root / "pit/part4.png").save(path := root / f"pit/more{suffix}", exif=exif)
    assert fuzz(root, [path], tmp_path / "out") > 0
