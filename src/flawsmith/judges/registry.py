"""Which judge measures which kind of data."""

from flawsmith.judges.base import Judge
from flawsmith.judges.classifier import Classifier

JUDGES: dict[str, type[Judge]] = {judge.name: judge for judge in (Classifier,)}
DEFAULT_JUDGES = {"classes": "classifier"}
