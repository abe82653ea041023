"""A generator that makes one thing over and over, or no numbers at all."""

import csv

import pytest
import torch
from annotated_samples import write_layout
from signal_samples import write_bearings

import flawsmith
from flawsmith.errors import TrainingError
from flawsmith.generators.mixes import Portion
from flawsmith.judges.classifier import Classifier
from flawsmith.networks.convolutional import ConvGenerator
from flawsmith.networks.defect_generator import DefectGenerator
from flawsmith.networks.spectral import SpectrumGenerator
from flawsmith.networks.styled import StyledGenerator
from flawsmith.selection.recipe import Recipe
from flawsmith.selection.trial import Workshop
from flawsmith.training.budget import Budget


def spoil(network, monkeypatch, change=lambda batch: batch[:1].expand_as(batch)):
    forward = network.forward

    def spoiled(own, *inputs):
        made = forward(own, *inputs)
        return made if own.training else tuple(map(change, made)) if isinstance(made, tuple) else change(made)

    monkeypatch.setattr(network, "forward", spoiled)


@pytest.mark.parametrize(
    ("method", "network"),
    [("projected-gan", StyledGenerator), ("defect-gan", DefectGenerator), ("vae-gan", SpectrumGenerator)],
)
def test_the_samples_of_a_collapsed_generator_are_marked(method, network, parts, tmp_path, monkeypatch):
    if method != "projected-gan":
        parts = tmp_path / "other"
        write_bearings(parts) if method == "vae-gan" else write_layout(parts, "voc")
    assert flawsmith.fit(parts, method=method, steps=40).warnings == []
    spoil(network, monkeypatch)
    assert "collapsed" in flawsmith.fit(parts, tmp_path / "model", method=method, steps=2).warnings[0]
    flawsmith.generate(tmp_path / "model", tmp_path / "out", per_class=1)
    rows = csv.DictReader((tmp_path / "out/synthetic.csv").read_text().splitlines())
    assert [row["warning"] for row in rows] == ["collapsed"] * 2


def test_auto_drops_them(parts, tmp_path, monkeypatch):
    spoil(StyledGenerator, monkeypatch)
    mix = {"spot": [Portion(method="projected-gan", per_real=1, settings={})]}
    made = Workshop(Recipe("auto"), Classifier, tmp_path).synthesise(mix, flawsmith.load(parts), Budget(steps=2))
    assert (made.items, made.dropped) == ([], {"spot": {"broken": 6}})


def test_a_generator_that_ends_in_no_numbers_is_not_saved(parts, tmp_path, monkeypatch):
    spoil(ConvGenerator, monkeypatch, lambda batch: batch * torch.nan)
    with pytest.raises(TrainingError, match="diverged"):
        flawsmith.fit(parts, tmp_path / "model", method="dcgan", steps=2)
    assert not (tmp_path / "model").exists()
