import csv
import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from samples import part, snapshot, write_class_folders

import flawsmith
from flawsmith import InputError
from flawsmith.generators import classic, remix
from flawsmith.selection import search, sieve, trial
from flawsmith.storage.staging import staged

QUICK = {"method": "classic", "per_class": 4}
HOSTILE = "=<img src=x onerror=1>$_{$"


@pytest.fixture(autouse=True)
def few_seeds(monkeypatch):
    monkeypatch.setattr(trial, "MOST_SEEDS", 2)
    monkeypatch.setattr(search, "MOST_SEEDS", 1)


def provenance(out):
    with (out / "synthetic.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_main_job(tmp_path):
    data, out = tmp_path / "data", tmp_path / "out"
    for seed, split in enumerate(("train", "val", "test")):
        write_class_folders(data / split, seed=seed)
        (data / split / "line").rename(data / split / HOSTILE)
    (data / "README.txt").write_text("ours")
    before = snapshot(data)
    result = flawsmith.augment(data, out, **QUICK)

    written = snapshot(out / "dataset")
    assert snapshot(data) == before
    assert before.items() <= written.items()
    new = set(written) - set(before)
    assert all(re.fullmatch(r"train/[^/]+/synth_[^/]+\.png", name) for name in new)
    rows = provenance(out)
    assert {row["file"] for row in rows} == new
    assert all(row["sources"] in before and row["class"] in ("spot", f"'{HOSTILE}") for row in rows)

    assert result.details == json.loads((out / "result.json").read_text())
    assert result.added == {HOSTILE: 4, "good": 0, "spot": 4}
    assert result.gain["low"] < result.gain["mean"] < result.gain["high"]
    assert result.gain["mean"] == pytest.approx(result.augmented - result.real)
    assert result.real > 0.7

    page = (out / "report.html").read_text()
    assert "<img src=x" not in page
    assert "&lt;img src=x" in page
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="([^"]*)"', page))

    predicted = flawsmith.predict(out, data / "test", tmp_path / "predicted")
    assert np.mean([row["class"] == row["file"].partition("/")[0] for row in predicted]) > 0.8
    assert len((tmp_path / "predicted/predictions.csv").read_text().splitlines()) == 19
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "out", "predicted"]


def test_a_recipe_repeats_a_timed_run(parts, tmp_path):
    first = flawsmith.augment(parts, tmp_path / "a", method="projected-gan", time=12, seed=3, val=0.3)
    second = flawsmith.augment(parts, tmp_path / "b", recipe=tmp_path / "a/result.json")
    for folder in ("dataset", "model"):
        assert snapshot(tmp_path / "a" / folder) == snapshot(tmp_path / "b" / folder)
    assert first.gain == second.gain


def test_val_sets_whole_groups_aside_before_anything_is_made(parts, tmp_path):
    rows = [f"{path.relative_to(parts).as_posix()},part{int(path.stem[-1]) // 2}" for path in parts.glob("*/*")]
    (parts / "metadata.csv").write_text("\n".join(["file,group", *rows]))
    flawsmith.augment(parts, tmp_path / "out", val=0.3, **QUICK)
    written = flawsmith.load(tmp_path / "out/dataset")
    train, val = ({item.group for item in written.items if item.split == split} for split in ("train", "val"))
    assert (len(train), len(val), train & val) == (2, 1, set())
    assert len(written.real()) == 18
    assert {item.split for item in written.items if item.synthetic} == {"train"}
    assert {row["group"] for row in provenance(tmp_path / "out")} <= train


def test_no_generator_or_judge_sees_what_scores_it(parts, tmp_path, monkeypatch):
    from flawsmith.judges.classifier import Classifier

    fit, examine, scored = Classifier.fit, Classifier.examine, []

    def fitting(self, data, budget):
        self.seen = {source.name for item in data.items for source in (item, *item.sources)}
        return fit(self, data, budget)

    def examining(self, data):
        assert self.seen.isdisjoint(item.name for item in data.items)
        scored.extend(item.name for item in data.items)
        return examine(self, data)

    monkeypatch.setattr(Classifier, "fit", fitting)
    monkeypatch.setattr(Classifier, "examine", examining)
    flawsmith.augment(parts, tmp_path / "out", method="classic", per_class=12)
    assert len(set(scored)) == 18
    assert len({row["sources"] for row in provenance(tmp_path / "out")}) == 12


@pytest.fixture
def mislabelling(monkeypatch):
    """With the filter off, so that only the measurement can notice."""
    sample, other = remix.Remix.sample, {"line": "spot", "spot": "line", "good": "good"}
    monkeypatch.setattr(sieve, "MARGIN", 0)
    monkeypatch.setattr(
        remix.Remix,
        "sample",
        lambda self, label, *rest: (replace(item, label=label) for item in sample(self, other[label], *rest)),
    )


@pytest.mark.usefixtures("mislabelling")
@pytest.mark.parametrize(("method", "verdict", "added"), [("remix", "hurts", 120), ("auto", "nothing added", 0)])
def test_harmful_data_is_named_and_auto_withholds_it(parts, tmp_path, method, verdict, added):
    test = write_class_folders(tmp_path / "test", 20, seed=1)
    result = flawsmith.augment(parts, tmp_path / "out", test=test, method=method)
    assert (result.verdict, sum(result.added.values())) == (verdict, added)
    assert len(snapshot(tmp_path / "out/dataset")) == 18 + added


def test_more_real_examples_in_disguise_help(tmp_path, monkeypatch):
    def fresh(self, label, count, seed, onto):
        rng = np.random.default_rng(seed)
        made = flawsmith.load([faint(rng, label, 1) for _ in range(count)], [label] * count)
        return (replace(item, sources=(self.examples.by_class[label][0],)) for item in made.items)

    def faint(rng, label, turned):
        """Training shows each pattern one way round; the test also shows it turned."""
        image = part(rng, "line" if label == "line" else "good")
        return image.T if turned and rng.random() < 0.8 else image

    rng, labels = np.random.default_rng(0), ["line", "plain"]
    train, test = (([faint(rng, own, turned) for own in labels * n], labels * n) for n, turned in ((3, 0), (40, 1)))
    monkeypatch.setattr(classic.Classic, "sample", fresh)
    assert flawsmith.augment(train, tmp_path / "out", test=test, method="classic").verdict == "helps"


def test_auto_with_two_examples_uses_the_default_and_says_unproven(tmp_path):
    result = flawsmith.augment(write_class_folders(tmp_path / "data", 2), tmp_path / "out", per_class=2)
    assert (result.verdict, result.trials) == ("unproven", {})
    assert result.gain["high"] - result.gain["low"] > 0.4


def test_test_files_that_overlap_training_do_not_score(parts, tmp_path):
    test = write_class_folders(tmp_path / "test", 3, seed=1)
    shutil.copy(parts / "spot/spot_0.png", test / "spot/leaked.png")
    result = flawsmith.augment(parts, tmp_path / "out", test=test, **QUICK)
    assert result.measurement["items"] == 9
    assert "leaked.png" in result.warnings[0]
    with pytest.raises(InputError, match="all of it overlaps"):
        flawsmith.augment(parts, tmp_path / "again", test=parts, **QUICK)


def test_compare_ranks_methods_against_one_baseline(parts, tmp_path):
    test = write_class_folders(tmp_path / "test", 3, seed=1)
    result = flawsmith.compare(parts, tmp_path / "out", methods=["dcgan", "classic"], test=test, time=10, per_class=4)
    first, second = result.methods.values()
    assert first["real"] == second["real"] == result.real
    assert first["augmented"] >= second["augmented"]
    assert result.summary in (tmp_path / "out/report.html").read_text()


def test_two_runs_cannot_share_an_output(tmp_path):
    with staged(tmp_path / "out") as stage:
        (stage.draft / "first").touch()
        with pytest.raises(InputError, match="another run"), staged(tmp_path / "out"):
            pass
    assert (tmp_path / "out/first").exists()
