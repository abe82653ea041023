"""What a measured gain allows us to say."""

from collections.abc import Sequence
from typing import Literal

from flawsmith.metrics.gain import Comparison

Verdict = Literal["helps", "unproven", "hurts", "nothing added"]


def verdict_on(comparison: Comparison) -> Verdict:
    gain = comparison.overall
    return "helps" if gain.low > 0 else "hurts" if gain.high < 0 else "unproven"


def harms(comparison: Comparison, guards: Sequence[str]) -> bool:
    """Whether the judge, or one of the other models that guard against overfitting to it, is surely worse."""
    return any(gain.high < 0 for gain in (comparison.overall, *filter(None, map(comparison.second.get, guards))))
