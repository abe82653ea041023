"""The formulas of the three image papers, each against something independent."""

import cv2
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from elpv_dataset.utils import load_dataset
from scipy import stats
from torch import nn

import flawsmith
from flawsmith.generators.model import build_method, fit_model, resolve_settings
from flawsmith.imaging.framing import Framing
from flawsmith.imaging.laws import EDGES, Law, fit_law, fit_laws, histogram_of
from flawsmith.imaging.preparation import around_defect, cleaned
from flawsmith.imaging.samplers import BURN_IN, box_muller, draw_levels, metropolis_hastings
from flawsmith.networks.attention import BasicBlock, Cbam, SelfAttention
from flawsmith.networks.convolutional import ConvCritic
from flawsmith.training.adversarial import AdversarialLesson
from flawsmith.training.budget import Budget
from flawsmith.training.losses import between, gradient_penalty, sameness

# The paper's fits, with weights for its peaks, and two more. Each term has SciPy's version beside it.
PEAKS = [(8.36, 4.882, 0.3), (141.441, 21.26, 0.5), (254.95, 1.754, 0.2)]
LAWS = {
    "Cauchy": ([(69.07, 11.861)], [stats.cauchy(69.07, 11.861)]),
    "Weibull": ([(8.305, 2, 0.475)], [stats.weibull_min(0.475, 8.305, 2)]),
    "Cauchy peaks": (PEAKS, [stats.cauchy(*peak[:2]) for peak in PEAKS]),
    "normal": ([(220, 40)], [stats.norm(220, 40)]),
    "Laplace": ([(100, 15)], [stats.laplace(100, 15)]),
}


def weights_of(family):
    return [peak[2] for peak in PEAKS] if family == "Cauchy peaks" else [1]


def truncated_cdf(family, x):
    def whole(x):
        return sum(weight * law.cdf(x) for weight, law in zip(weights_of(family), LAWS[family][1], strict=True))

    return (whole(x) - whole(EDGES[0])) / (whole(EDGES[-1]) - whole(EDGES[0]))


def scipy_histogram(family):
    rng, terms = np.random.default_rng(0), zip(weights_of(family), LAWS[family][1], strict=True)
    return np.histogram(np.concatenate([law.rvs(int(2e6 * weight), rng) for weight, law in terms]), EDGES)[0]


@pytest.mark.parametrize("family", LAWS)
def test_a_fit_recovers_the_parameters(family):
    np.testing.assert_allclose(fit_law(family, scipy_histogram(family)).terms, LAWS[family][0], rtol=0.03)


@pytest.mark.parametrize("family", ["Weibull", "Cauchy peaks", "Laplace"])
def test_the_right_family_wins(family):
    assert fit_laws(scipy_histogram(family))[0].family == family


@pytest.mark.parametrize("levels", [[0], [255], [128], [0, 255]])
def test_a_blank_or_binary_image_gets_noise_of_its_own_levels(levels):
    drawn = draw_levels(fit_laws(histogram_of(np.divide(levels, 255)))[0], 2000, np.random.default_rng(0))
    assert np.isin(np.rint(drawn), levels).mean() > 0.9


@pytest.mark.parametrize("family", ["Cauchy", "normal"])
def test_box_muller_follows_its_law(family):
    values = box_muller(Law(family, LAWS[family][0]), 600_000, np.random.default_rng(0))
    values = values[: len(values) // 3]  # the two values of a Cauchy pair are not independent
    assert stats.kstest(values, lambda x: truncated_cdf(family, x)).pvalue > 0.01
    assert stats.kstest(values + 0.5, lambda x: truncated_cdf(family, x)).pvalue < 1e-6


@pytest.mark.parametrize("family", LAWS)
def test_metropolis_hastings_follows_its_law(family):
    rng = np.random.default_rng(0)
    levels = metropolis_hastings(Law(family, LAWS[family][0]), rng, 256)[BURN_IN::600].ravel()
    # A random place within its level's step of the distribution makes a discrete draw uniform.
    below, above = (truncated_cdf(family, levels + edge) for edge in (-0.5, 0.5))
    assert stats.kstest(rng.uniform(below, above), "uniform").pvalue > 0.01


def test_gradient_penalty_of_a_linear_critic_and_its_gradient():
    torch.manual_seed(0)
    weight, (real, fake) = torch.randn(2, 4, 4, requires_grad=True), torch.randn(2, 5, 2, 4, 4)
    mixed = between(real, fake)
    penalty = gradient_penalty((mixed * weight).sum((1, 2, 3)), mixed)
    norm = weight.detach().norm()
    torch.testing.assert_close(penalty, (norm - 1) ** 2)
    torch.testing.assert_close(torch.autograd.grad(penalty, weight)[0], 2 * (norm - 1) * weight / norm)


def test_gradient_penalty_is_taken_uniformly_between_real_and_fake():
    torch.manual_seed(0)
    real = torch.full((20_000, 1, 2, 2), 1.5)
    # The slope of |x|²/2 has the norm 3u, and the mean of (3u - 1)² is 1.
    mixed = between(real, 0 * real)
    assert gradient_penalty(mixed.square().sum((1, 2, 3)) / 2, mixed).item() == pytest.approx(1, abs=0.03)


def test_sameness_is_one_for_a_collapse_and_zero_for_real_variety():
    real = torch.randn(8, 1, 16, 16, generator=torch.Generator().manual_seed(0))
    assert sameness(real, real) == 0
    assert sameness(real, real[:4].repeat(2, 1, 1, 1)) == pytest.approx(1, abs=0.01)
    assert sameness(real, real / 2) == pytest.approx(0.5, abs=0.01)


def test_cbam_equals_timms():
    from timm.layers.cbam import ChannelAttn

    torch.manual_seed(0)
    ours, theirs, features = Cbam(16), ChannelAttn(16, rd_channels=2), torch.randn(3, 16, 9, 7)
    theirs.fc1.weight.data, theirs.fc2.weight.data = (ours.channels[i].weight.data[..., None, None] for i in (0, 2))
    weighed = theirs(features)
    places = F.conv2d(torch.cat([weighed.mean(1, True), weighed.amax(1, True)], 1), ours.places.weight, padding=3)
    torch.testing.assert_close(ours(features), weighed * places.sigmoid())


def test_self_attention_equals_torchs():
    torch.manual_seed(0)
    block, features = SelfAttention(16), torch.randn(2, 16, 5, 3)
    block.gain.data.fill_(1)
    seen = F.scaled_dot_product_attention(*block.ask(features).flatten(2).mT.split(block.sizes, 2), scale=1)
    torch.testing.assert_close(block(features), features + block.answer(seen.mT.reshape(2, 8, 5, 3)))


def built(name, size, preset="paper", **overrides):
    rng = np.random.default_rng(0)
    data = flawsmith.load(([rng.integers(255, size=size, dtype=np.uint8) for _ in range(4)], ["a", "b"] * 2))
    gan = build_method(name, data, resolve_settings(name, data, preset, overrides))
    return gan, ConvCritic(gan.design)


def shapes_after(network, kind, *inputs):
    shapes = []
    for layer in network.layers:
        if isinstance(layer, kind):
            layer.register_forward_hook(lambda _, __, output: shapes.append(tuple(output.shape[1:])))
    with torch.no_grad():
        network.cpu().eval()(*inputs)
    return shapes


def test_cbam_dcgan_has_the_papers_shapes():
    (gan, critic), label = built("cbam-dcgan", (64, 64, 3)), torch.tensor([0])
    generator = gan.networks["generator"]
    assert shapes_after(generator, BasicBlock, label) == [(256, 8, 8), (128, 16, 16), (64, 32, 32)]
    assert shapes_after(generator, nn.Tanh, label) == [(3, 64, 64)]
    assert shapes_after(critic, nn.Conv2d, torch.zeros(1, 3, 64, 64), label)[-1] == (256, 8, 8)
    kinds = [type(layer).__name__ for layer in critic.layers if isinstance(layer, nn.Conv2d | BasicBlock | nn.Dropout)]
    assert kinds == ["Conv2d", "Dropout", "BasicBlock", "Conv2d", "BasicBlock", "Conv2d", "Dropout"]
    assert not any(isinstance(layer, nn.BatchNorm2d) for layer in critic.modules())
    plain = built("cbam-dcgan", (64, 64), residual=False, attention=False, loss="logistic", penalty=0)[1]
    kinds = {type(layer) for layer in plain.modules()}
    assert nn.BatchNorm2d in kinds
    assert not kinds & {Cbam, BasicBlock}


def test_acgan_has_the_papers_shapes():
    (gan, critic), label = built("acgan", (600, 600, 3)), torch.tensor([0])
    generator = gan.networks["generator"]
    assert generator.layers[0].in_features == 200 + 2
    shapes = shapes_after(generator, nn.Unflatten | nn.ConvTranspose2d, label)
    assert (shapes[0], len(shapes), shapes[-1]) == ((512, 4, 4), 6, (3, 128, 128))
    assert len(shapes_after(critic, nn.Conv2d, torch.zeros(1, 3, 128, 128), label)) == 5
    assert [layer.p for layer in critic.layers if isinstance(layer, nn.Dropout)] == [0.5, 0.5]


def test_fitted_wgan_has_the_papers_sizes_and_no_dense_layer():
    gan, _ = built("fitted-wgan", (1184, 1920))
    assert gan.canvas == (148, 240)
    assert gan.canvases(["a"], 0)[0].shape == (296, 480, 1)
    assert not any(isinstance(layer, nn.Linear) for layer in gan.networks.modules())


@pytest.mark.parametrize("name", ["fitted-wgan", "cbam-dcgan", "acgan", "wgan", "wgan-gp", "cgan", "sagan", "began"])
def test_without_the_pretrained_critic_each_loss_learns_the_classes_itself(name):
    rng, labels = np.random.default_rng(0), ["dark", "light"] * 12
    images = [rng.normal(70 if label == "dark" else 190, 6, (16, 16)).astype(np.uint8) for label in labels]
    small = {"guided": False, "widths": [16, 16], "critic_widths": [16, 16]}
    gan = fit_model(name, flawsmith.load((images, labels)), Budget(steps=400), 0, overrides=small).method
    dark, light = (255 * np.mean(gan.canvases([label] * 16, 0)) for label in ("dark", "light"))
    assert (dark, light) == pytest.approx((70, 190), abs=45)  # ignoring the class is off by 60 or more


def test_wgan_keeps_its_weights_clipped():
    gan, critic = built("wgan", (16, 16), widths=[8, 8], batch=4)
    AdversarialLesson(
        gan.networks["generator"], critic.to(gan.device), *gan.real_views(gan.examples), gan.schedule
    ).step()
    assert max(float(parameter.detach().abs().max()) for parameter in critic.parameters()) == pytest.approx(0.01)


def test_srcnn_beats_bicubic_on_held_out_solar_cells():
    cells = [cv2.resize(cell, (128, 128), interpolation=cv2.INTER_AREA) for cell in load_dataset()[0][::40]]
    gan = build_method(
        "began", data := flawsmith.load((cells[::2], ["cell"] * 33)), resolve_settings("began", data, "quick")
    )
    torch.manual_seed(0)
    gan.fit(data, Budget(steps=2, ledger={"srcnn": [300, 300]}))
    sharp = np.stack(cells[1::2])[..., None] / np.float32(255)
    small = [cv2.resize(cell, (64, 64), interpolation=cv2.INTER_AREA) for cell in sharp]
    bicubic = np.stack([cv2.resize(cell, (128, 128), interpolation=cv2.INTER_CUBIC) for cell in small])[..., None]
    with torch.no_grad():
        ours = np.stack(gan.enlarge(np.stack(small)[..., None], []))
    assert np.square(ours - sharp).mean() < 0.9 * np.square(bicubic - sharp).mean()


@pytest.mark.parametrize("seed", range(20))
def test_the_sliding_crop_keeps_the_defect_whole(seed):
    rng, image = np.random.default_rng(seed), np.zeros((120, 160, 1), np.float32)
    left, top = rng.integers(20, 100), rng.integers(20, 70)
    image[top : top + 30, left : left + 40] = 1
    box = np.array([[left / 160, top / 120, (left + 40) / 160, (top + 30) / 120]])
    crop = around_defect(image, box, 0.75, Framing(), rng)
    assert crop.shape == (90, 120, 1)
    assert crop.sum() == pytest.approx(1200, rel=0.17)
    assert max(crop[[0, -1]].sum(), crop[:, [0, -1]].sum()) < 1


@pytest.mark.parametrize("smoothing", ["gaussian", "bilateral"])
def test_clean_up_lowers_the_noise_and_keeps_an_edge(smoothing):
    edge = np.repeat(np.float32([0.3, 0.7]), 32)[None, :, None]
    noisy = edge + np.random.default_rng(0).normal(0, 0.02, (64, 64, 1)).astype(np.float32)
    result = cleaned(noisy, smoothing)
    assert result[:, :24].std() < 0.8 * noisy[:, :24].std()
    assert (result[:, 32] - result[:, 31]).mean() > 1.2 * np.diff(cv2.GaussianBlur(noisy, (0, 0), 0.8))[:, 31].mean()


def test_fitted_noise_and_srcnn_serve_another_generator_through_a_saved_model(tmp_path):
    rng = np.random.default_rng(0)
    images = [rng.normal(level, 10, (90, 120)).astype(np.uint8) for level in (60, 60, 200, 200)]
    parts = {"noise": "fitted", "srcnn": True}
    gan = flawsmith.fit((images, list("aabb")), tmp_path / "model", method="sagan", steps=2, settings=parts).method
    noise = gan.networks["generator"].noise(torch.tensor([0, 1], device=gan.device), (4000,))
    assert noise.median(1).values.tolist() == pytest.approx([-1, 1], abs=0.05)
    assert (gan.canvas, gan.canvases(["a"], 0)[0].shape) == ((45, 60), (90, 120, 1))
    assert flawsmith.generate(tmp_path / "model", per_class=1).items[0].size == (90, 120)
    for wrong in ({"nosie": "fitted"}, {"noise": "pink"}):
        with pytest.raises(flawsmith.InputError, match="Choose from"):
            flawsmith.fit((images, list("aabb")), method="sagan", steps=2, settings=wrong)
