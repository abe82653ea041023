import json
import shlex
import sys
import time
from dataclasses import replace

import numpy as np
import psutil
import pytest
from annotated_samples import LAYOUTS, write_layout
from samples import part, snapshot, surface, write_class_folders
from scipy import stats

import flawsmith
from flawsmith import InputError
from flawsmith.api import comparing, loading
from flawsmith.data.images import pixel_space
from flawsmith.data.splits import Split, with_groups
from flawsmith.generators.invariance import safe_changes
from flawsmith.generators.mixes import candidate_mixes
from flawsmith.generators.model import ROUND, fit_model
from flawsmith.judges.base import Judge
from flawsmith.metrics.classification import Classified
from flawsmith.metrics.gain import Comparison, Gain, paired_gain
from flawsmith.selection import search, trial
from flawsmith.selection.belief import Prior, best_mix, posterior
from flawsmith.selection.judging import Judging
from flawsmith.selection.protocol import plan_protocol
from flawsmith.selection.recipe import Recipe
from flawsmith.selection.sieve import Sieve
from flawsmith.selection.worth import worth_in_real_examples
from flawsmith.training.budget import Budget

PRIOR = Prior(0.03, 0.005, 0.025)


@pytest.fixture(autouse=True)
def few_seeds(monkeypatch):
    monkeypatch.setattr(trial, "MOST_SEEDS", 2)
    monkeypatch.setattr(search, "MOST_SEEDS", 1)


def gain(mean, error):
    return Gain(0.5, 0.5 + mean, mean, mean - 2 * error, mean + 2 * error, error)


def test_the_posterior_is_the_product_of_two_normals():
    grid = np.linspace(-0.5, 0.5, 20_001)
    density = stats.norm.pdf(grid, 0.03, 0.025) * stats.norm.pdf(-0.1, grid, 0.04)
    assert posterior(gain(-0.1, 0.04), 0.03, 0.025) == pytest.approx(np.average(grid, weights=density))


@pytest.mark.parametrize(
    ("default", "other", "chosen"),
    [
        ((-0.05, 0.1), (0.1, 0.1), "default"),
        ((0.0, 0.01), (0.05, 0.01), "other"),
        ((-0.05, 0.01), (-0.02, 0.012), None),
    ],
)
def test_only_sure_evidence_moves_the_default(default, other, chosen):
    trials = {"default": Comparison(gain(*default), {}, {}), "other": Comparison(gain(*other), {}, {})}
    assert best_mix({name: {"pit": [name]} for name in trials}, trials, PRIOR, (), False) == (
        {"pit": [chosen]} if chosen else {}
    )


def test_each_class_takes_what_helped_it():
    measured = {"a": (0.2, -0.1, -0.2), "b": (-0.1, 0.2, -0.2)}
    classes = ("pit", "crack", "stain")
    trials = {
        name: Comparison(gain(0, 0.03), {label: gain(mean, 0.02) for label, mean in zip(classes, own, strict=True)}, {})
        for name, own in measured.items()
    }
    mixes = {name: {label: [name] for label in classes} for name in trials}
    assert best_mix(mixes, trials, PRIOR, (), True) == {"pit": ["a"], "crack": ["b"]}


def test_a_class_that_takes_a_remix_brings_its_clean_samples_along():
    trials = {
        name: Comparison(gain(overall, 0.03), {"pit": gain(pit, 0.02), "crack": gain(-0.2, 0.02)}, {})
        for name, overall, pit in (("crops", 0.05, -0.1), ("remix", 0, 0.2))
    }
    mixes = {"crops": {"pit": ["crops"]}, "remix": {"pit": ["remix"], "good": ["remix"]}}
    assert best_mix(mixes, trials, PRIOR, (), True, "good") == mixes["remix"]


def test_an_interval_from_scores_alone_covers_the_truth():
    rng = np.random.default_rng(0)
    gains = [paired_gain(np.full(4, 0.8), rng.normal(0.83, 0.02, 4)) for _ in range(400)]
    assert 0.93 < np.mean([own.low < 0.03 < own.high for own in gains]) < 1


def test_the_search_gives_more_trials_to_the_promising(parts, tmp_path, monkeypatch):
    class Scripted:
        def run(self, trials):
            runs.extend(arm for arm, _ in trials)

        def comparison(self, arm):
            return Comparison(gain({"remix": 0.01, "gentle remix": -0.1, "less remix": 0.1}[arm], 0.01), {}, {})

    from flawsmith.data.splits import cross_validation, with_groups
    from flawsmith.judges.classifier import Classifier
    from flawsmith.selection.recipe import Recipe

    monkeypatch.setattr(search, "MOST_SEEDS", 2)
    runs, data = [], with_groups(flawsmith.load(parts))
    workshop, mixes = trial.Workshop(Recipe("auto", per_class=2), Classifier, tmp_path), candidate_mixes(data)
    mix, _ = search.search(cross_validation(data, 2, 0), mixes, workshop, Scripted(), Budget())
    assert mix == mixes["less remix"]
    assert [runs.count(arm) for arm in ("real only", *mixes)] == [4, 4, 1, 4]


def test_the_test_data_has_no_say_in_the_choice_and_a_recipe_repeats_it(parts, tmp_path):
    results = [
        flawsmith.augment(
            parts, tmp_path / f"out{n}", test=write_class_folders(tmp_path / f"test{n}", 2, seed=n), per_class=6
        )
        for n in (1, 2)
    ]
    assert results[0].trials == results[1].trials != {}
    assert results[0].recipe["mix"] == results[1].recipe["mix"] != {}
    flawsmith.augment(parts, tmp_path / "again", test=tmp_path / "test1", recipe=tmp_path / "out1")
    assert snapshot(tmp_path / "again/dataset") == snapshot(tmp_path / "out1/dataset")
    assert flawsmith.generate(tmp_path / "out1", per_class=5).counts == {"good": 0, "line": 5, "spot": 5}


@pytest.mark.parametrize(
    ("changed", "change"),
    [
        (lambda image: image.T, "direction"),
        (lambda image: image[::-1], "mirroring"),
        (lambda image: 0.7 * image, "brightness"),
    ],
)
def test_a_change_that_tells_two_classes_apart_is_left_out(changed, change):
    rng = np.random.default_rng(0)

    def lined():
        image = surface(rng, (96, 96))
        image[:48, rng.integers(8) :: 12] += 60
        return image.clip(0, 255)

    images = [np.ascontiguousarray(own, np.uint8) for _ in range(4) for own in (lined(), changed(lined()))]
    data = flawsmith.load([*images, *(part(rng, "spot", (96, 96)) for _ in range(4))], ["a", "b"] * 4 + ["spot"] * 4)
    safe = safe_changes(data, pixel_space(data.items))
    assert [safe[label][change] for label in ("a", "b", "spot")] == [False, False, True]


def test_the_filter_drops_and_counts_each_kind_of_bad_sample(tmp_path):
    real, fresh = (flawsmith.load(write_class_folders(tmp_path / str(n), size=(64, 64), seed=n)) for n in (0, 1))
    example = real.by_class["spot"][0]

    def posing(pixels):
        return replace(flawsmith.load([np.ascontiguousarray(pixels)], ["spot"]).items[0], sources=(example,))

    good = [posing(item.pixels()) for item in fresh.by_class["spot"]] + [posing(example.pixels() // 2 + 20)]
    bad = [
        example.pixels()[::-1],
        fresh.by_class["line"][0].pixels(),
        0 * example.pixels(),
        example.pixels().clip(0, 110),
    ]
    kept = Sieve(real).kept([*good, *map(posing, bad)], dropped := {})
    assert kept == good
    assert dropped == {"spot": {"near-copy": 1, "wrong class": 1, "broken": 2}}


def test_the_filter_holds_every_class_to_one_yardstick():
    rng = np.random.default_rng(0)
    fixture = np.kron(rng.integers(60, 190, (8, 8)), np.ones((8, 8)))

    def marked(image, depth):
        return (image + depth * (surface(rng, (64, 64), 0) - 128)).clip(0, 255).astype(np.uint8)

    # The worn parts differ far more among themselves than the good ones. Every sample is changed by as much.
    labels = ["good"] * 12 + ["worn"] * 4
    real = flawsmith.load([marked(fixture, 0.1 if label == "good" else 1.5) for label in labels], labels)
    changed = flawsmith.load([marked(item.pixels()[..., 0], 0.3) for item in real.items], labels)
    samples = [replace(item, sources=(source,)) for item, source in zip(changed.items, real.items, strict=True)]
    assert Sieve(real).kept(samples, {}) == samples


@pytest.mark.parametrize(("method", "left"), [("remix", 2), ("projected-gan", 0)])
def test_remixed_classes_lose_equal_shares_of_copies(parts, method, left):
    real = flawsmith.load(parts)

    def sample(source, gain):
        made = flawsmith.load([(gain * source.pixels()).astype(np.uint8)], [source.label]).items[0]
        return replace(made, sources=(source,), method=method)

    copies = [sample(item, 1) for item in real.by_class["spot"][:4]]
    half_relit = [sample(item, gain) for item, gain in zip(real.by_class["line"], (1, 1, 0.8, 0.8), strict=False)]
    kept = Sieve(real).kept([*copies, *half_relit], {})
    assert [item.label for item in kept] == ["spot"] * left + ["line"] * 2


def test_many_good_parts_do_not_turn_the_remix_of_a_few_bad_ones_into_copies(tmp_path):
    rng, labels = np.random.default_rng(0), ["good"] * 400 + ["spot"] * 2
    data = flawsmith.load([part(rng, label) for label in labels], labels)
    mix = {"spot": candidate_mixes(data)["remix"]["spot"]}
    made = trial.Workshop(Recipe("auto"), Judge, tmp_path).synthesise(mix, data, Budget())
    assert len(made.items) > 2 * made.dropped.get("spot", {}).get("near-copy", 0)


def test_a_run_says_when_it_had_time_for_only_some_samples(parts, tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "SAMPLING_GRACE", -1e9)
    result = flawsmith.augment(parts, tmp_path / "out", method="classic")
    assert result.added["spot"] == ROUND
    assert "to score 40% of the wanted samples, and to write 40%" in result.notes[0]


def test_compare_does_not_trust_a_barely_trained_judge(parts, tmp_path, monkeypatch):
    monkeypatch.setattr(Judging, "hurried", True)
    monkeypatch.setattr(comparing, "verdict_on", lambda gain: "helps")
    result = flawsmith.compare(parts, tmp_path / "out", methods=["classic"], per_class=2)
    assert result.methods["classic"]["verdict"] == "unproven"
    assert "too few to trust" in result.warnings[-1]


def test_a_trial_stops_sampling_and_filtering_when_its_time_is_up(parts, tmp_path):
    data, workshop = flawsmith.load(parts), trial.Workshop(Recipe("auto"), Judge, tmp_path)
    made = workshop.synthesise("auto", data, Budget(time.monotonic()), trial=True)
    dropped = sum(count for own in made.dropped.values() for count in own.values())
    assert len(made.items) + dropped == ROUND * len(data.classes)


def test_a_short_run_works_on_fewer_files_and_its_recipe_on_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "SMALLEST_WORKING_SET", 12)
    monkeypatch.setattr(loading, "FILES_A_SECOND", 0.3)
    data = write_class_folders(tmp_path / "data", 12)
    short = flawsmith.augment(data, tmp_path / "short", method="classic", per_class=2, time=60)
    again = flawsmith.augment(data, tmp_path / "again", recipe=tmp_path / "short")
    assert short.trained_on == again.trained_on == dict.fromkeys(("good", "line", "spot"), 6)
    assert len(flawsmith.load(tmp_path / "short").real()) == 36
    assert "Only 18 of the 36" in short.warnings[0]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_mix_writes_clean_and_defective_images_that_read_back(layout, tmp_path):
    from flawsmith.formats.writing import write_dataset

    write_layout(tmp_path / "data", layout)
    data = flawsmith.load(tmp_path / "data")
    counts, wanted = dict.fromkeys(data.classes, 4), {"wanted": candidate_mixes(data)["remix"]}
    made = [item for own in fit_model("auto", data, Budget(), 0, overrides=wanted).rounds(counts, 0) for item in own]
    added = write_dataset(data, made, tmp_path / "out")
    found = {item.name: item for item in flawsmith.load(tmp_path / "out").items}
    assert [found[item.name].present for item in added] == [item.present for item in made]
    assert sum(not item.present for item in made) == 4


TRAINER = """
import os, sys, pathlib
train, val = (pathlib.Path(word.rpartition("=")[2]) for word in sys.argv[1:])
names = [{path.name for path in folder.glob("*/*")} for folder in (train, val)]
assert names[1] and not names[0] & names[1] and not any("synth" in name for name in names[1])
assert os.environ["FLAWSMITH_SEED"].isdigit()
added = sum("synth" in name for name in names[0])
print("epoch 3: loss 0.2")
print("accuracy:", 0.5 if not added else 0.9 if added < 70 else 0.6)
"""


def command(tmp_path, source, *more):
    (script := tmp_path / "my trainer.py").write_text(source)
    return shlex.join([sys.executable, str(script), *more])


def test_the_users_command_chooses(parts, tmp_path):
    out = tmp_path / "out; $(touch x)"
    result = flawsmith.augment(parts, out, judge_command=command(tmp_path, TRAINER, "--train={train}", "--val={val}"))
    assert result.recipe["mix"] == candidate_mixes(flawsmith.load(parts))["less remix"]
    assert result.trials["less remix"]["gain"]["mean"] == pytest.approx(0.4)
    assert "trainer" not in json.dumps(result.recipe)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import sys; sys.exit(sys.argv[2][-3:] + ' is odd')", r"status 1 \(val is odd\)"),
        ("print('mAP50')", "not end in a number"),
        ("print('nan')", "number"),
    ],
)
def test_a_failing_command_is_named(parts, tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        flawsmith.augment(parts, tmp_path / "out", judge_command=command(tmp_path, source))
    assert not (tmp_path / "out").exists()


def test_a_command_that_overruns_is_stopped_with_its_workers(parts, tmp_path):
    source = f"""
import pathlib, subprocess, sys
worker = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
pathlib.Path({str(tmp_path / "pid")!r}).write_text(str(worker.pid))
worker.wait()
"""
    with pytest.raises(InputError, match="Allow more --time"):
        flawsmith.augment(parts, tmp_path / "out", time=6, judge_command=command(tmp_path, source))
    time.sleep(0.2)
    worker = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(worker) or psutil.Process(worker).status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"judge_command": "no-such-trainer"}, "no such program"),
        ({"judge_command": f"{shlex.quote(sys.executable)} 'open"}, "quot"),
        ({"judge_command": f"{shlex.quote(sys.executable)} {{train}}"}, "one folder only"),
        ({"judge_command": shlex.quote(sys.executable), "method": "classic"}, "candidates of auto"),
    ],
)
def test_a_command_that_cannot_work_is_refused_at_once(parts, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        flawsmith.augment(parts, tmp_path / "out", **options)


def test_worth_is_read_off_a_known_learning_curve(tmp_path):
    """The stand-in judge gets 10 more of each 100 images right for every doubling of its data."""

    class Counting(Judge):
        @staticmethod
        def resolve(real):
            return {"classes": real.classes}

        def fit(self, data, budget):
            self.size, budget.ledger[budget.stage] = len(data), [1, 1]

        def examine(self, data):
            truth = np.array([data.classes.index(item.label) for item in data.items])
            right = np.arange(len(truth)) // 2 < 10 * np.log2(self.size)
            return Classified(
                data.items, data.classes, truth, np.eye(2)[np.where(right, truth, 1 - truth)][:, None], ("m",)
            )

    rng = np.random.default_rng(0)
    train, held = (
        with_groups(flawsmith.load([part(rng, "good") for _ in range(2 * n)], ["a", "b"] * n)) for n in (8, 100)
    )
    workshop, splits = trial.Workshop(Recipe("classic", per_class=16), Counting, tmp_path), [Split(train, held)]
    measured = workshop.measure(splits, {"classic": "classic"}, Budget())
    worth = worth_in_real_examples(measured.gain("classic").overall, splits, measured, workshop, Budget())
    assert worth["factor"] == pytest.approx(3, rel=0.05)
    assert worth_in_real_examples(gain(0.01, 0.1), splits, measured, workshop, Budget()) is None


def test_the_command_gets_the_class_folders_of_a_data_set_with_splits(tmp_path):
    for seed, split in enumerate(("train", "val")):
        write_class_folders(tmp_path / "data" / split, 2, seed=seed)
    source = """
import os, sys
assert all(sorted(os.listdir(folder)) == ["good", "line", "spot"] for folder in sys.argv[1:])
print(f"{50 - len(os.listdir(sys.argv[1] + '/spot'))}%")
"""
    result = flawsmith.augment(tmp_path / "data", tmp_path / "out", judge_command=command(tmp_path, source))
    assert (result.verdict, result.trials["remix"]["real"]) == ("nothing added", 0.49)


def test_the_command_never_validates_on_samples_that_it_trained_on(tmp_path):
    rng = np.random.default_rng(0)
    data = flawsmith.load([rng.normal(size=8000) for _ in "ab"], ["normal", "outer"], sample_rate=1000)
    source = """
import pathlib, sys, numpy
train, val = ({x for path in pathlib.Path(own).glob("*/*") for x in numpy.load(path).ravel()} for own in sys.argv[1:])
assert len(val) > 3000 and len(train & val) < 20
print(0.5)
"""
    options = {"judge_command": command(tmp_path, source), "window": 256, "per_class": 2}
    assert flawsmith.augment(data, tmp_path / "out", **options).trials["transfer"]["real"] == 0.5


@pytest.mark.parametrize("layout", ["class folders", "labelme"])
def test_with_much_time_a_gan_joins_the_candidates(layout, tmp_path):
    write_layout(tmp_path, layout) if layout == "labelme" else write_class_folders(tmp_path)
    data = flawsmith.load(tmp_path)
    *_, mix = candidate_mixes(data, with_gan=True).values()
    model = fit_model("auto", data, Budget(steps=20), 0, overrides={"wanted": mix})
    made = [item for own in model.rounds(dict.fromkeys(mix, 16), 0) for item in own]
    assert len(made) == 16 * len(mix)
    assert any(item.method.endswith("-gan") for item in made)


def test_two_views_of_one_defective_part_give_data_but_no_proof(tmp_path):
    rng, labels = np.random.default_rng(0), ["good"] * 4 + ["spot"] * 2
    images = [part(rng, label) for label in labels]
    result = flawsmith.augment(flawsmith.load(images, labels, groups=list("abcdee")), tmp_path / "out", per_class=3)
    assert (result.verdict, result.added["spot"]) == ("unproven", 3)
    assert "same defective parts" in result.measurement["scored_on"]
    with pytest.raises(InputError, match="single example"):
        plan_protocol(flawsmith.load(images[:5], labels[:5], groups=list("abcde")), None, None, True, 0)


def test_trials_of_a_barely_trained_judge_do_not_move_the_default(parts, tmp_path):
    from flawsmith.data.splits import cross_validation, with_groups
    from flawsmith.judges.classifier import Classifier
    from flawsmith.selection.recipe import Recipe

    data, workshop = (
        with_groups(flawsmith.load(parts)),
        trial.Workshop(Recipe("auto", per_class=2), Classifier, tmp_path),
    )
    mixes = candidate_mixes(data)
    found = search.search(cross_validation(data, 2, 0), mixes, workshop, search.JudgeScorer(workshop), Budget(steps=3))
    assert (found, workshop.judging.schedule) == ((mixes["remix"], {}), [])
