"""What each process of test_team.py does. The last argument is the folder in which they all work."""

import sys
from pathlib import Path

import torch

import flawsmith
from flawsmith import team
from flawsmith.judges.registry import JUDGES
from flawsmith.progress import Listener, listening
from flawsmith.selection import trial
from flawsmith.studies.notebook import Notebook
from flawsmith.training.budget import Budget


class Seeds(Listener):
    def update(self, stage, fraction):
        self.seed = torch.initial_seed()


root = Path(sys.argv[-1])
for judge in JUDGES.values():
    judge.full_steps = 8
trial.MOST_SEEDS = 2
with team.joined():
    # Each names outputs of its own, to show who writes.
    (own := root / f"member {team.rank()}").mkdir()
    for method, limit in (("wgan-gp", {"steps": 6}), ("projected-gan", {"time": 2})):
        with listening(heard := Seeds()):
            model = flawsmith.fit(root / "parts", own / method, method=method, **limit)
        torch.save((heard.seed, model.steps, model.method.networks.state_dict()), root / f"{method} {team.rank()}.pt")
    for name in ("painter", "waves"):
        flawsmith.generate(root / name, own / name, per_class=40)
    flawsmith.compare(
        root / "bearings", own / "compared", methods=["recut", "smote", "surrogate"], per_class=8, test=root / "test"
    )
    notebook = Notebook(Budget(), "quick", 0, root / f"kept {team.rank()}", root)
    if team.leads():
        notebook.arm("b", lambda: "from an earlier run")
    (root / f"arms {team.rank()}").write_text(str(notebook.arms(dict.fromkeys("abcd", team.rank))))
