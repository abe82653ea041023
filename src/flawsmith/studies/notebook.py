"""What a study collects, and the arms that it has already finished."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from flawsmith import team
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
        path = self._path(name)
        if not path.exists():
            text = json.dumps(run())
            self.kept.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".draft").write_text(text)
            path.with_suffix(".draft").replace(path)
        return json.loads(path.read_text())

    def arms(self, runs: Mapping[str, Callable[[], Any]]) -> dict[str, Any]:
        """As `arm` for each. A team shares out those that are left, and every member gets all the results."""
        found = team.agreed({name: self.arm(name, run) for name, run in runs.items() if self._path(name).exists()})
        left = [name for name in runs if name not in found]
        for start in range(0, len(left), team.size()):
            own = {name: self.arm(name, runs[name]) for name in team.share_of(left[start : start + team.size()])}
            for results in team.gathered(own):
                found |= {name: self.arm(name, partial(results.get, name)) for name in results}
        return {name: found[name] for name in runs}

    def once(self, name: str, run: Callable[[], Any]) -> Any:
        """An arm that the leader runs for the whole team."""
        return self.arms({name: run})[name]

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

    def _path(self, name: str) -> Path:
        return self.kept / f"{derive_seed(name):x}.json"
