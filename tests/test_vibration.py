"""The checks that every method for vibration must pass, and the main job on simulated bearings."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
import soundfile
import torch
from imblearn.pipeline import make_pipeline
from samples import snapshot
from scipy import optimize, signal, stats
from signal_samples import ORDERS, RATE, impact_rate, resonance, write_bearings
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import FunctionTransformer
from torch.distributions import Normal, kl_divergence

import flawsmith
from flawsmith.api.loading import training_part
from flawsmith.data.splits import cross_validation, with_groups
from flawsmith.generators.registry import REGISTRY
from flawsmith.networks.spectral import Doubling, SpectrumCritic, SpectrumGenerator
from flawsmith.selection import trial
from flawsmith.training.losses import focal_loss, kl_to_unit_normal
from flawsmith.vibration.retiming import Ringing
from flawsmith.vibration.simulator import simulate_bearing

NAMES = [entry.name for entry in REGISTRY if "signals" in entry.tasks]


@pytest.fixture
def bearings(tmp_path):
    return write_bearings(tmp_path / "data")


@pytest.fixture(autouse=True)
def few_seeds(monkeypatch):
    monkeypatch.setattr(trial, "MOST_SEEDS", 2)


@pytest.mark.parametrize("fault", ORDERS)
def test_the_simulator_obeys_the_geometry(fault):
    assert impact_rate(simulate_bearing(fault, 1500, 1, np.random.default_rng(0))) == pytest.approx(
        25 * ORDERS[fault], rel=0.01
    )


@pytest.mark.parametrize("name", NAMES)
def test_fault_frequencies_resonances_and_units_are_where_physics_puts_them(name, bearings, tmp_path):
    model = flawsmith.fit(bearings, tmp_path / "model", method=name, steps=60)
    flawsmith.generate(model, tmp_path / "fresh", per_class=12)
    flawsmith.generate(tmp_path / "model", out := tmp_path / "out", per_class=12)
    assert snapshot(out) == snapshot(tmp_path / "fresh")
    with (out / "metadata.csv").open() as file:
        rows = list(csv.DictReader(file))
    for fault, order in ORDERS.items():
        own = [
            (soundfile.read(out / row["file"])[0], float(row["rpm"])) for row in rows if row["file"].startswith(fault)
        ]
        waves, speeds = map(np.array, zip(*own, strict=True))
        real = soundfile.read(bearings / fault / "0.wav")[0]
        assert waves.shape == (12, 4000)
        assert np.mean(np.isclose([impact_rate(wave) for wave in waves], order * speeds / 60, rtol=0.03)) > 0.9
        assert resonance(waves) == pytest.approx(2200, rel=0.06 if name in ("transfer", "auto") else 0.03)
        assert waves.mean() == pytest.approx(3, abs=0.2)
        assert waves.std() == pytest.approx(real.std(), rel=0.35)
        assert (speeds.min() < 1300 and speeds.max() > 1700) == (name in ("transfer", "auto"))
        if name in ("surrogate", "transfer"):
            assert stats.kurtosis(waves, 1).mean() == pytest.approx(stats.kurtosis(real), rel=0.5)


@pytest.mark.parametrize("name", NAMES)
def test_channels_keep_their_relation(name):
    rng = np.random.default_rng(0)
    wave = simulate_bearing("outer", 1500, 2, rng)
    pair = np.column_stack([wave, -0.5 * np.roll(wave, 2) + rng.normal(0, 0.003, len(wave))])
    model = flawsmith.fit(flawsmith.load([pair], ["outer"], sample_rate=RATE, rpm=1500), method=name, steps=40)
    for item in flawsmith.generate(model, per_class=3).items:
        first, second = item.samples().T
        assert np.corrcoef(first[:-2], second[2:])[0, 1] < -0.8
        assert second.std() / first.std() == pytest.approx(0.5, rel=0.1)


def test_the_old_impact_rate_does_not_stay_behind_as_a_resonance():
    rng, period = np.random.default_rng(0), round(RATE / (25 * ORDERS["outer"]))
    ringing = Ringing.of(simulate_bearing("outer", 1500, 1, rng)[:, None], RATE / 25)
    wave = ringing.play(0.7, 8 * RATE, rng)[:, 0] - ringing.offset
    ringing_only = signal.sosfiltfilt(signal.butter(4, 1000, "high", fs=RATE, output="sos"), wave)
    repeats = signal.correlate(ringing_only, ringing_only)[len(wave) - 1 :]
    assert np.abs(repeats[period - 5 : period + 6]).max() < 0.05 * repeats[0]


def test_transfer_adds_no_click_to_a_steady_signal():
    steady = signal.lfilter([1], [1, -1.6, 0.97], np.random.default_rng(0).normal(size=(3, 30_000)))
    data = flawsmith.load(steady, ["wear", "normal", "normal"], sample_rate=RATE, rpm=[1500, 900, 2100])
    made = np.stack(
        [
            item.samples()[:, 0]
            for item in flawsmith.generate(flawsmith.fit(data, method="transfer"), per_class=20).items
        ]
    )
    strikes = signal.lfilter([1, -1.6, 0.97], [1], made)[:, 2:]
    assert (np.abs(strikes).max(1) / strikes.std(1)).max() < 6


def test_score_calls_recuts_copies_and_surrogates_new(bearings):
    copies = {
        name: flawsmith.score(bearings, flawsmith.generate(flawsmith.fit(bearings, method=name), per_class=10))[
            "near_copies"
        ]
        for name in ("recut", "surrogate")
    }
    assert copies["recut"] > 0.8
    assert copies["surrogate"] == 0


def test_a_lone_recording_is_split_in_time_with_a_gap(bearings):
    data = with_groups(training_part(flawsmith.load(bearings), 1000))
    for fold in cross_validation(data, 3, 0):
        assert all(fold.held.counts.values())
        for held in fold.held.items:
            for train in (item for item in fold.train.items if item.name == held.name):
                assert held.label != "normal"
                assert max(train.bounds[0] - held.bounds[1], held.bounds[0] - train.bounds[1]) >= 500


def test_the_main_job_and_predict(bearings, tmp_path):
    result = flawsmith.augment(bearings, out := tmp_path / "out", method="transfer", per_class=20, window=1000)
    assert result.added == {"inner": 20, "normal": 0, "outer": 20}
    assert "by blocks of time with a gap for inner, outer" in result.measurement["scored_on"]
    assert any("too short to tell fault frequencies" in warning for warning in result.warnings)
    assert (out / "dataset/metadata.csv").read_text().startswith((bearings / "metadata.csv").read_text())
    assert len((out / "dataset/metadata.csv").read_text().splitlines()) == 46
    assert "t-SNE" in (out / "report.html").read_text()

    faster = signal.resample_poly(simulate_bearing("outer", 1500, 1, np.random.default_rng(7)), 2, 1)
    soundfile.write(tmp_path / "new.wav", faster, 2 * RATE, "FLOAT")
    (record,) = flawsmith.predict(out, tmp_path / "new.wav", tmp_path / "found")
    assert (record["class"], len(record["windows"]), record["windows"][6]["start"]) == ("outer", 12, 0.5)
    assert len((tmp_path / "found/windows.csv").read_text().splitlines()) == 13


def test_a_test_recording_cut_from_the_training_one_does_not_score(bearings, tmp_path):
    test = write_bearings(tmp_path / "test", seed=1)
    soundfile.write(test / "outer/leak.wav", soundfile.read(bearings / "outer/0.wav")[0][777:9000], RATE, "FLOAT")
    result = flawsmith.augment(bearings, tmp_path / "out", test=test, method="recut", per_class=2)
    assert result.measurement["items"] == 5
    assert any("leak.wav" in warning for warning in result.warnings)


@pytest.mark.parametrize("channels", [(), (2,)])
def test_the_oversampler_in_a_pipeline(channels):
    rng = np.random.default_rng(0)
    y = np.array([0] * 30 + [7] * 6)
    X = np.array([[simulate_bearing("outer" if own else "normal", 1500, 0.05, rng) for _ in range(2)] for own in y])
    X = X if channels else X[:, 0]
    sampler = flawsmith.Oversampler(random_state=0)
    more, labels = sampler.fit_resample(X, y)
    assert (more.shape, more.dtype, np.bincount(labels)[[0, 7]].tolist()) == ((60, *channels, 600), X.dtype, [30, 30])
    np.testing.assert_array_equal(more[:36], X)
    np.testing.assert_array_equal(clone(sampler).fit_resample(X, y)[0], more)
    assert len(flawsmith.Oversampler("smote", sampling_strategy={7: 10}).fit_resample(X, y)[0]) == 40
    peakiness = FunctionTransformer(lambda x: stats.kurtosis(x, -1).reshape(len(x), -1))
    assert cross_val_score(make_pipeline(sampler, peakiness, LogisticRegression()), X, y, cv=2).mean() > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_smote_lies_between_two_spectra_at_the_level_of_one(seed):
    X = np.random.default_rng(seed).normal(size=(22, 128)) * np.arange(1, 23)[:, None] + np.arange(22)[:, None]
    made = flawsmith.Oversampler("smote", random_state=seed).fit_resample(X, [1, 1] + [0] * 20)[0][22:]
    ends, shares = np.abs(np.fft.rfft(stats.zscore(X[:2], 1)))[:, 1:].T, []
    for wave in made:
        weights, residual = optimize.nnls(ends, np.abs(np.fft.rfft(stats.zscore(wave)))[1:])
        assert residual < 0.01
        assert any(np.allclose((wave.mean(), wave.std()), (own.mean(), own.std()), atol=1e-4) for own in X[:2])
        shares.append(weights[0] / weights.sum())
    assert stats.kstest(shares, "uniform").pvalue > 0.01


def test_the_oversampler_keeps_pandas_types():
    X, y = pd.DataFrame(np.random.default_rng(0).normal(size=(8, 64))), pd.Series(list("aaaaaabb"), name="fault")
    more, labels = flawsmith.Oversampler("vae-gan", steps=2).fit_resample(X, y)
    assert (type(more), labels.name, "".join(labels)) == (pd.DataFrame, "fault", "aaaaaabbbbbb")


def test_losses_match_their_closed_forms():
    torch.manual_seed(0)
    mean, log_variance = torch.randn(2, 5, 3)
    expected = kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(0, 1)).sum(1).mean()
    assert kl_to_unit_normal(mean, log_variance) == pytest.approx(expected)
    logits = torch.tensor([[0.8, 0.2]]).log()
    assert focal_loss(logits, torch.tensor([0]), 2) == pytest.approx(-(0.2**2) * np.log(0.8), rel=1e-5)
    assert focal_loss(logits, torch.tensor([1]), 0) == pytest.approx(-np.log(0.2))


def test_the_fast_doubling_equals_a_transposed_convolution():
    layer, values = Doubling(12, 6, 3), torch.randn(2, 12, 1, 9)
    torch.testing.assert_close(layer(values), torch.nn.ConvTranspose2d.forward(layer, values))


def test_the_models_of_different_classes_share_nothing():
    generator, critic = SpectrumGenerator(3, 2, 100, [8] * 4, 5), SpectrumCritic(3, 2, 100, [8] * 4, 6)
    latents = torch.randn(4, 3, 5, requires_grad=True)
    critic(generator(latents))[0][0, 1].backward()
    assert (latents.grad.abs().sum((0, 2)) > 0).tolist() == [False, True, False]


def test_the_study_fills_both_tables_and_resumes(tmp_path, monkeypatch):
    from flawsmith.studies import vae_gan

    data = write_bearings(tmp_path / "data", (1200, 1800), (1200, 1800), seconds=0.3)
    monkeypatch.setattr(vae_gan, "RATIOS", (2, 10))
    monkeypatch.setattr(vae_gan._Bench, "_time_one_of_each", lambda *_: {"generator": 2, "classifier": 10})
    score, calls = vae_gan._Bench.score, []

    def interrupted(self, *arguments):
        calls.append(arguments)
        if len(calls) == 9:
            raise KeyboardInterrupt
        return score(self, *arguments)

    monkeypatch.setattr(vae_gan._Bench, "score", interrupted)
    with pytest.raises(KeyboardInterrupt):
        flawsmith.reproduce("vae-gan", data, tmp_path / "out", window=256)
    assert not (tmp_path / "out").exists()
    flawsmith.reproduce("vae-gan", data, tmp_path / "out", window=256)
    result = json.loads((tmp_path / "out/result.json").read_text())
    assert len(calls) == 2 * 2 * 6 + 1
    assert [[row[0] for row in table["rows"]] for table in result["tables"]] == [list(vae_gan.ARMS)] * 2
    assert (tmp_path / "out/report.html").read_text().count("<img") == 5
