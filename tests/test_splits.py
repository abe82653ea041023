from collections import Counter

import numpy as np
import pytest
from samples import part, surface

import flawsmith
from flawsmith.data.splits import cross_validation, group_counts, hold_out, overlap, with_groups
from flawsmith.selection.protocol import plan_protocol


def grouped(seed):
    rng = np.random.default_rng(seed)
    labels = np.repeat(list("abc"), rng.integers(4, 30, 3))
    groups = [f"{label}{index % rng.integers(1, 9)}" for index, label in enumerate(labels)]
    return flawsmith.load(np.zeros((len(labels), 2, 2), np.uint8), labels, groups=groups)


def groups_of(data):
    return {item.group for item in data.items}


@pytest.mark.parametrize("seed", range(20))
def test_folds_never_share_a_group_and_always_train_every_class(seed):
    data = grouped(seed)
    folds = cross_validation(data, 3, seed)
    for fold in folds:
        assert groups_of(fold.train).isdisjoint(groups_of(fold.held))
        assert len(fold.train) + len(fold.held) == len(data)
        assert all(fold.train.counts.values())
    held = Counter(item for fold in folds for item in fold.held.items)
    assert held == {item: 1 for item in data.items if group_counts(data)[item.label] > 1}


@pytest.mark.parametrize("seed", range(20))
def test_no_group_both_chooses_and_scores(seed):
    protocol = plan_protocol(grouped(seed), None, None, True, seed)
    scoring, choosing = (
        {g for s in splits for g in groups_of(s.held)} for splits in (protocol.scoring, protocol.choosing)
    )
    assert scoring
    assert scoring.isdisjoint(choosing)


def test_hold_out_takes_its_fraction_of_each_class():
    data = flawsmith.load(np.zeros((60, 2, 2), np.uint8), ["a"] * 50 + ["b"] * 10, groups=range(60))
    assert hold_out(data, 0.2, 0).held.counts == {"a": 10, "b": 2}


def test_near_duplicates_share_a_group():
    rng = np.random.default_rng(0)
    images = [part(rng, "good", (64, 64)) for _ in range(10)]
    images += [images[0][:, ::-1], (images[1] * 0.8 + rng.normal(10, 1, (64, 64))).astype(np.uint8)]
    groups = [item.group for item in with_groups(flawsmith.load(images)).items]
    assert groups[10:] == groups[:2]
    assert len(set(groups)) == 10


def test_stated_groups_overrule_a_likeness_but_not_a_copy():
    images = [part(np.random.default_rng(seed), "good", (64, 64)) for seed in range(8)]
    train, held = with_groups(flawsmith.load(images, groups=range(8))), [images[0], images[1] // 2]
    assert len(overlap(train, flawsmith.load(held))) == 2
    assert len(overlap(train, flawsmith.load(held, groups=["x", "y"]))) == 1


def test_different_parts_in_one_fixture_are_not_duplicates():
    rng = np.random.default_rng(0)
    fixture = np.kron(rng.integers(20, 230, (8, 8)), np.ones((8, 8)))
    images = [(fixture + 0.1 * surface(rng, (64, 64))).astype(np.uint8) for _ in range(12)]
    assert len(groups_of(with_groups(flawsmith.load(images)))) == 12


def test_parts_of_several_designs_are_told_apart_from_many_shots_of_one_part():
    rng = np.random.default_rng(0)
    designs = [np.kron(rng.integers(20, 200, (4, 4)), np.ones((16, 16))) for _ in range(6)]
    parts = [design + 0.1 * surface(rng, (64, 64)) for design in designs for _ in range(8)]
    shots = [gain * parts[0] for gain in np.linspace(0.8, 1.1, 8)]
    groups = [item.group for item in with_groups(flawsmith.load([own.astype(np.uint8) for own in parts + shots])).items]
    assert len(set(groups[:48])) == 48
    assert set(groups[48:]) == {groups[0]}
