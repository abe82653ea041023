import numpy as np
import pytest
import torch
from prdc import compute_prdc
from samples import part, write_class_folders
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from sklearn.metrics import balanced_accuracy_score, f1_score
from torchmetrics.image.fid import _compute_fid
from torchmetrics.image.kid import poly_mmd

import flawsmith
from flawsmith.data.dataset import Item
from flawsmith.metrics.classification import Classified
from flawsmith.metrics.distribution import density_and_coverage, frechet_distance, kernel_distance
from flawsmith.metrics.gain import compare_arms
from flawsmith.metrics.pairs import psnr, ssim


@pytest.fixture(params=[(80, 12), (20, 50)], ids=["many rows", "few rows"])
def clouds(request):
    rng = np.random.default_rng(0)
    return rng.normal(size=request.param), rng.normal(0.2, 0.9, request.param)


def test_fid_equals_torchmetrics(clouds):
    real, fake = map(torch.tensor, clouds)
    expected = _compute_fid(real.mean(0), real.T.cov(), fake.mean(0), fake.T.cov())
    assert frechet_distance(*clouds) == pytest.approx(float(expected), rel=1e-5)


def test_kid_equals_torchmetrics(clouds):
    assert kernel_distance(*clouds) == pytest.approx(float(poly_mmd(*map(torch.tensor, clouds))))


def test_density_and_coverage_equal_prdc(clouds):
    expected = compute_prdc(*clouds, nearest_k=5)
    assert density_and_coverage(*clouds) == pytest.approx((expected["density"], expected["coverage"]))


@pytest.mark.parametrize("channels", [1, 3])
def test_psnr_and_ssim_equal_scikit_image(channels):
    rng = np.random.default_rng(0)
    first = rng.random((30, 41, channels))
    second = (first + rng.normal(0, 0.1, first.shape)).clip(0, 1)
    assert psnr(first, second) == pytest.approx(peak_signal_noise_ratio(first, second, data_range=1))
    options = {"data_range": 1, "channel_axis": 2, "gaussian_weights": True, "use_sample_covariance": False}
    assert ssim(first, second) == pytest.approx(structural_similarity(first, second, **options))


def test_score_finds_disguised_copies_and_spares_new_images(tmp_path):
    rng = np.random.default_rng(0)
    real = [part(rng, "good", (96, 96)) for _ in range(3)]
    copies = [real[0][:, ::-1], (0.7 * real[1].T).astype(np.uint8), real[2][9:90, 4:85]]
    fresh = [part(rng, "good", (96, 96)) for _ in range(6)]
    assert flawsmith.score(real, copies, features="resnet18")["near_copies"] == 1
    assert flawsmith.score(real, fresh, features="resnet18")["near_copies"] == 0


def test_score_tells_like_from_unlike_and_collapse_from_variety(tmp_path):
    real = write_class_folders(tmp_path / "real", 8, ["spot"])
    alike = flawsmith.score(real, write_class_folders(tmp_path / "alike", 8, ["spot"], seed=1))
    collapsed = flawsmith.score(real, [part(np.random.default_rng(0), "line")] * 8)
    assert alike["features"] == "dinov2-small"
    assert collapsed["kid"] > 5 * abs(alike["kid"])
    assert collapsed["diversity"] < 0.05 < 0.7 < alike["diversity"]


def evidence(truth, guesses, groups=None):
    groups = range(len(truth)) if groups is None else groups
    items = [Item(name="", content=b"", label="abc"[t], group=str(g)) for t, g in zip(truth, groups, strict=True)]
    return Classified(items, tuple("abc"), truth, np.eye(3)[guesses][:, None], ("model",))


def test_weighted_recall_and_f1_equal_scikit_learn():
    rng = np.random.default_rng(0)
    truth, guesses, weights = rng.integers(3, size=50), rng.integers(3, size=50), rng.random((1, 50))
    found = evidence(truth, guesses)
    assert found.recall(weights, 0).mean() == pytest.approx(
        balanced_accuracy_score(truth, guesses, sample_weight=weights[0])
    )
    assert found.f1(weights, 0).mean() == pytest.approx(
        f1_score(truth, guesses, average="macro", sample_weight=weights[0])
    )


def simulated_gain(rng, groups_per_class, true_gain, shots=3, seeds=3):
    """Whole groups are right or wrong together, and each seed spoils a few of them."""
    count = 3 * groups_per_class
    truth, groups = np.repeat(np.arange(count) % 3, shots), np.repeat(np.arange(count), shots)

    def arm(accuracy):
        right = rng.random(count) < accuracy / 0.95
        runs = [np.repeat(right & (rng.random(count) < 0.95), shots) for _ in range(seeds)]
        return [evidence(truth, np.where(run, truth, (truth + 1) % 3), groups) for run in runs]

    return compare_arms(arm(0.6), arm(0.6 + true_gain)).overall


@pytest.mark.parametrize("groups_per_class", [2, 5, 40])
def test_the_interval_covers_the_true_gain(groups_per_class):
    rng = np.random.default_rng(0)
    gains = [simulated_gain(rng, groups_per_class, 0.1) for _ in range(200)]
    assert np.mean([gain.low <= 0.1 <= gain.high for gain in gains]) >= 0.93


def test_a_large_gain_on_many_parts_is_seen():
    rng = np.random.default_rng(0)
    assert np.mean([simulated_gain(rng, 60, 0.2).low > 0 for _ in range(30)]) > 0.9


def test_two_examples_give_a_wide_interval_even_when_both_arms_agree():
    truth = np.arange(6) % 3
    gain = compare_arms([evidence(truth, truth)] * 2, [evidence(truth, truth)] * 2).overall
    assert gain.low < -0.2 < 0.2 < gain.high
