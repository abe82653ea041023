"""What users stored with a released version must open in every later one. Never make these files anew."""

import json
from pathlib import Path

import pytest

import flawsmith
from flawsmith.api.augmenting import read_recipe

STORED = Path(__file__).parent / "stored" / "format-1"


@pytest.mark.parametrize("name", ["classic", "transplant", "signals", "dcgan", "fitted-wgan", "auto", "remix-run"])
def test_a_stored_generator_still_generates(name, tmp_path):
    made = flawsmith.generate(STORED / name, tmp_path / "out", per_class=2)
    assert flawsmith.load(tmp_path / "out").defects == made.defects
    assert len(made) == 4


def test_a_stored_run_on_images_still_predicts(parts):
    named = [
        record["class"] == record["file"].split("/")[0] for record in flawsmith.predict(STORED / "remix-run", parts)
    ]
    assert sum(named) >= 16
    assert read_recipe(STORED / "remix-run").mix["spot"][0]["method"] == "remix"


def test_a_stored_run_still_predicts_and_gives_its_recipe():
    samples = flawsmith.generate(STORED / "signals", per_class=5)
    named = [record["class"] for record in flawsmith.predict(STORED / "signals", samples)]
    assert sum(ours == item.label for ours, item in zip(named, samples.items, strict=True)) >= 8
    recipe = read_recipe(STORED / "signals")
    assert recipe.ledger == json.loads((STORED / "signals/result.json").read_text())["recipe"]["ledger"]
    assert (recipe.chosen, recipe.window, recipe.working_set) == ("recut", 256, 2400)
