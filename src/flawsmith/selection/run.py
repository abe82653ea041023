"""The main job: choose a method if asked to, measure it, and refit what ships on all the training data."""

from dataclasses import dataclass, replace

from flawsmith.judges.base import Judge
from flawsmith.metrics.gain import Comparison
from flawsmith.selection.auto import CANDIDATES, choose
from flawsmith.selection.protocol import Protocol
from flawsmith.selection.trial import JUDGING_WEIGHT, REAL_ONLY, Measurement, Synthesis, Workshop
from flawsmith.selection.verdict import Verdict, harms, verdict_on
from flawsmith.training.budget import Budget

CHOOSING_SHARE = 0.4


@dataclass
class Outcome:
    verdict: Verdict
    measurement: Measurement
    comparison: Comparison
    trials: dict[str, Comparison]  # what `auto` saw of each candidate
    shipped: Synthesis | None
    judge: Judge
    notes: list[str]


def run(protocol: Protocol, workshop: Workshop, budget: Budget) -> Outcome:
    recipe, train = workshop.recipe, protocol.train
    auto, notes = recipe.method == "auto", []
    trials: dict[str, Comparison] = {}
    if not recipe.decided:
        recipe.chosen, recipe.decided = CANDIDATES[train.task][0] if auto else recipe.method, True
        if protocol.choosing:
            recipe.chosen, trials = choose(protocol.choosing, workshop, budget.part("choosing", CHOOSING_SHARE))
    names = [recipe.chosen] if recipe.chosen else []
    scoring = len(protocol.scoring) * workshop.split_weight(names, train.task)
    refitting = 0 if protocol.scores_what_ships else 1.5 * workshop.weight(names, train.task) + JUDGING_WEIGHT
    measurement = workshop.measure(protocol.scoring, names, budget.part("measuring", scoring / (scoring + refitting)))
    comparison = measurement.gain(recipe.chosen or REAL_ONLY)
    verdict = verdict_on(comparison)

    arm = recipe.chosen
    if auto and arm and harms(comparison, workshop.judge.guards):
        notes.append(
            f"{arm} was the best candidate, but it lowered a score in the final measurement, so it was withheld."
        )
        trials[f"{arm}, in the final measurement"], arm = comparison, None
        comparison = measurement.gain(REAL_ONLY)
    if arm is None:
        verdict = "nothing added"
    elif auto and not protocol.choosing:
        verdict = "unproven"
        notes.append(f"There are too few parts to both choose a method and score it, so the default, {arm}, was used.")
    if measurement.steps < workshop.judge.full_steps / 4:
        verdict = "unproven" if arm else verdict
        notes.append(f"The judge had time for only {measurement.steps} steps, too few to trust. Allow more --time.")

    if protocol.scores_what_ships:
        shipped, judge = measurement.syntheses.get(arm or ""), measurement.judges[arm or REAL_ONLY]
    else:
        final = budget.part("final")
        shipped = workshop.synthesise(arm, train, final.part(arm, 1 - JUDGING_WEIGHT / refitting)) if arm else None
        judge, _ = workshop.train_judge(train, shipped.items if shipped else [], 0, final.part("judge"))
    if arm is None:
        comparison = _unchanged(comparison)
    return Outcome(verdict, measurement, comparison, trials, shipped, judge, notes)


def _unchanged(comparison: Comparison) -> Comparison:
    """Adding nothing changes nothing, with no doubt about it."""
    overall = replace(comparison.overall, low=0.0, high=0.0)
    classes, second = (
        {name: replace(gain, low=0.0, high=0.0) for name, gain in gains.items()}
        for gains in (comparison.classes, comparison.second)
    )
    return Comparison(overall, classes, second)
