"""The main job: choose a mix if asked to, measure it, and refit what ships on all the training data."""

from dataclasses import dataclass, replace
from typing import Any

from flawsmith.errors import InputError
from flawsmith.generators.mixes import candidate_mixes, default_mix, methods_in
from flawsmith.judges.base import Judge
from flawsmith.metrics.gain import Comparison
from flawsmith.selection.command import CommandScorer
from flawsmith.selection.protocol import Protocol, halves
from flawsmith.selection.search import JudgeScorer, search
from flawsmith.selection.trial import JUDGING_WEIGHT, REAL_ONLY, Measurement, Synthesis, Workshop
from flawsmith.selection.verdict import Verdict, doubts_about, harms, verdict_on
from flawsmith.selection.worth import worth_in_real_examples
from flawsmith.training.budget import Budget
from flawsmith.training.device import has_gpu

CHOOSING_SHARE, COMMAND_SHARE, COMMAND_LIMIT = 0.4, 0.6, 0.9
SAME_AMOUNT = 2  # a gain says little about over twice as many samples as were scored, or under half
# With this long for the search, a GAN can be fitted in each fold and still be judged: without a GPU, and with one.
GAN_SECONDS = {False: 1200, True: 90}


@dataclass
class Outcome:
    verdict: Verdict
    measurement: Measurement
    comparison: Comparison
    trials: dict[str, Comparison]  # what `auto` saw of each candidate
    shipped: Synthesis | None
    judge: Judge
    notes: list[str]
    worth: dict[str, Any] | None


def run(protocol: Protocol, workshop: Workshop, budget: Budget, command: list[str] | None = None) -> Outcome:
    recipe, train = workshop.recipe, protocol.train
    auto, notes = recipe.method == "auto", []
    trials = {} if recipe.decided else _decide(protocol, workshop, budget, command)
    arm, source = recipe.chosen, recipe.mix or recipe.chosen
    sources = {arm: source} if arm and source else {}
    scoring = len(protocol.scoring) * workshop.split_weight(sources.values(), train.task)
    refitting = (
        0 if protocol.scores_what_ships else 1.5 * workshop.weight(sources.values(), train.task) + JUDGING_WEIGHT
    )
    measurement = workshop.measure(protocol.scoring, sources, budget.part("measuring", scoring / (scoring + refitting)))
    comparison = measurement.gain(arm or REAL_ONLY)
    verdict = verdict_on(comparison)

    if recipe.by_command:
        notes.append("Your command chose what to add. The score above is that of flawsmith's own judge.")
    elif auto and arm and harms(comparison, workshop.judge.guards):
        notes.append(
            f"{arm} was the best candidate, but it lowered a score in the final measurement, so it was withheld."
        )
        trials[f"{arm}, in the final measurement"], arm = comparison, None
    if arm and auto and not protocol.choosing:
        verdict = "hurts" if verdict == "hurts" else "unproven"
        used = "your command chose on the same parts" if recipe.by_command else "the default was used"
        notes.append(f"There are too few parts to both choose a mix and score it, so {used}.")
    if doubts := doubts_about(protocol, workshop.judging):
        verdict, notes = "unproven", notes + doubts

    if protocol.scores_what_ships:
        shipped, judge = measurement.syntheses.get(arm or ""), measurement.judges[arm or REAL_ONLY]
    else:
        final = budget.part("final")
        shipped = (
            workshop.synthesise(sources[arm], train, final.part(arm, 1 - JUDGING_WEIGHT / refitting)) if arm else None
        )
        judge, _ = workshop.judging.train(train, shipped.items if shipped else [], 0, final.part("judge"))
    if shipped:
        notes += shipped.notes if shipped.items or shipped.notes else ["The filter dropped every sample."]
        least, most = sorted((scored := measurement.syntheses[arm or ""].reached, shipped.reached))
        if least < 1:
            notes.append(
                f"There was time to score {scored:.0%} of the wanted samples, and to write {shipped.reached:.0%}. "
                "Allow more --time."
            )
        if most > SAME_AMOUNT * least and verdict == "helps":
            verdict = "unproven"
    if not shipped or not shipped.items:
        verdict, comparison = "nothing added", _unchanged(measurement.gain(REAL_ONLY))
    worth = None
    if verdict == "helps":
        worth = worth_in_real_examples(
            comparison.overall, protocol.scoring, measurement, workshop, budget.part("curve")
        )
    return Outcome(verdict, measurement, comparison, trials, shipped, judge, notes, worth)


def _decide(protocol: Protocol, workshop: Workshop, budget: Budget, command: list[str] | None) -> dict[str, Comparison]:
    """Write into the recipe what is to be added, and return the trials that led to it."""
    recipe = workshop.recipe
    trials: dict[str, Comparison] = {}
    recipe.chosen, recipe.decided, recipe.by_command = recipe.method, True, bool(command)
    if recipe.method == "auto":
        recipe.mix = default_mix(protocol.train)
        if splits := protocol.choosing or (halves(protocol.train, recipe.seed) if command else []):
            own = budget.part("choosing", COMMAND_SHARE if command else CHOOSING_SHARE)
            limit = budget.part("choosing", COMMAND_LIMIT)
            scorer = CommandScorer(command, workshop.scratch, limit) if command else JudgeScorer(workshop)
            mixes = candidate_mixes(protocol.train, with_gan=own.seconds_left > GAN_SECONDS[has_gpu()])
            recipe.mix, trials = search(splits, mixes, workshop, scorer, own)
        elif command:
            raise InputError(
                f"{protocol.train.where}: every defect class shows a single part, so --judge-command would have "
                "nothing to validate on. Add a second part, or leave it out."
            )
        if recipe.mix.keys().isdisjoint(protocol.train.defects):
            recipe.mix = {}
        recipe.chosen = " + ".join(methods_in(recipe.mix)) or None
    return trials


def _unchanged(comparison: Comparison) -> Comparison:
    """Adding nothing changes nothing, with no doubt about it."""
    overall = replace(comparison.overall, low=0.0, high=0.0)
    classes, second = (
        {name: replace(gain, low=0.0, high=0.0) for name, gain in gains.items()}
        for gains in (comparison.classes, comparison.second)
    )
    return Comparison(overall, classes, second)
