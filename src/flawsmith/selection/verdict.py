"""What a measured gain allows us to say."""

from collections.abc import Sequence
from typing import Literal

from flawsmith.metrics.gain import Comparison
from flawsmith.selection.judging import Judging
from flawsmith.selection.protocol import Protocol

Verdict = Literal["helps", "unproven", "hurts", "nothing added"]


def verdict_on(comparison: Comparison) -> Verdict:
    gain = comparison.overall
    return "helps" if gain.low > 0 else "hurts" if gain.high < 0 else "unproven"


def doubts_about(protocol: Protocol, judging: Judging) -> list[str]:
    """Why a measurement proves nothing, whatever it shows."""
    doubts = []
    if protocol.shares_parts:
        doubts.append("Each defect shows on a single part, so no other part could be scored. Add a second one.")
    if judging.hurried:
        doubts.append(f"The judge had time for only {judging.schedule[-1]} steps, too few to trust. Allow more --time.")
    return doubts


def harms(comparison: Comparison, guards: Sequence[str]) -> bool:
    """Whether the judge, or one of the other models that guard against overfitting to it, is surely worse."""
    return any(gain.high < 0 for gain in (comparison.overall, *filter(None, map(comparison.second.get, guards))))
