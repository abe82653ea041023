"""`predict`: applies the model that a run trained."""

import os
from pathlib import Path
from typing import Any

from flawsmith.api.loading import Source, load_unlabelled, paths_among
from flawsmith.errors import InputError
from flawsmith.report.overlays import with_findings
from flawsmith.storage.documents import write_document
from flawsmith.storage.models import load_judge
from flawsmith.storage.staging import staged
from flawsmith.storage.tables import write_table

COLUMNS = ("file", "class", "confidence")


def predict(run: str | os.PathLike, data: Source, out: str | os.PathLike | None = None) -> list[dict[str, Any]]:
    """A record for each file, with its `class` and `confidence`. With `out`, they are also written there."""
    judge, unseen = load_judge(Path(run)), load_unlabelled(data)
    if unseen.kind != judge.kind:
        raise InputError(f"{unseen.where}: holds {unseen.kind}, but the model of {run} takes {judge.kind}.")
    if out is None:
        return list(judge.predict(unseen))
    with staged(Path(out), paths_among(data)) as stage:
        records = list(judge.predict(unseen))
        write_table(stage.draft / "predictions.csv", COLUMNS, ([row[key] for key in COLUMNS] for row in records))
        if judge.kind == "signals":
            rows = ([record["file"], *window.values()] for record in records for window in record["windows"])
            write_table(stage.draft / "windows.csv", ("file", "start", "class", "confidence"), rows)
        for item, record in zip(unseen.items, records, strict=True):
            if record.get("defects"):
                (drawn := stage.draft / "drawn" / f"{item.name}.jpg").parent.mkdir(parents=True, exist_ok=True)
                drawn.write_bytes(with_findings(item, record["defects"]))
        write_document(stage.draft / "predictions.json", {"predictions": records})
    return records
