"""What a study collects, and the arms that it has already finished."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flawsmith.progress import listener
from flawsmith.seeds import derive_seed
from flawsmith.training.budget import Budget, in_words


@dataclass
class Notebook:
    budget: Budget
    preset: str
    seed: int
    kept: Path
    scratch: Path
    tables: list[dict[str, Any]] = field(default_factory=list)
    figures: dict[str, str] = field(default_factory=dict)
    claims: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def arm(self, name: str, run: Callable[[], Any]) -> Any:
        """The JSON values that `run` returns. An interrupted study does not run a finished arm again."""
        path = self.kept / f"{derive_seed(name):x}.json"
        if not path.exists():
            text = json.dumps(run())
            self.kept.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".draft").write_text(text)
            path.with_suffix(".draft").replace(path)
        return json.loads(path.read_text())

    def table(self, title: str, header: Sequence[str], rows: Sequence[Sequence[str]], caption: str = "") -> None:
        self.tables.append({"title": title, "header": header, "rows": rows, "caption": caption})

    def claim(self, text: str, lead: float, noise: float, evidence: str) -> None:
        """`lead` is by how much the claimed winner won."""
        outcome = "held" if lead > noise else "failed" if lead < -noise else "undecided"
        self.claims.append({"claim": text, "outcome": outcome, "evidence": evidence})

    def untested(self, text: str, reason: str) -> None:
        self.claims.append({"claim": text, "outcome": "untested", "evidence": reason})

    def announce(self, seconds: float) -> None:
        """Say how long the arms to come will take, where no --time bounds them."""
        if math.isinf(self.budget.deadline):
            listener().note(f"These arms take about {in_words(seconds)} here. The same command resumes them.")
