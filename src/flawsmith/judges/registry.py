"""Which judge measures which kind of data."""

from flawsmith.errors import InputError
from flawsmith.judges.base import Judge
from flawsmith.judges.classifier import Classifier
from flawsmith.judges.detector import Detector
from flawsmith.judges.diagnoser import Diagnoser
from flawsmith.judges.googlenet import GoogLeNetJudge
from flawsmith.judges.segmenter import Segmenter
from flawsmith.judges.yolo import YoloJudge

JUDGES: dict[str, type[Judge]] = {
    judge.name: judge for judge in (Classifier, GoogLeNetJudge, Segmenter, Detector, YoloJudge, Diagnoser)
}
# The first of each is the default.
SUITABLE = {
    "classes": ("classifier", "googlenet"),
    "masks": ("segmenter", "detector", "yolo"),
    "boxes": ("detector", "yolo"),
    "signals": ("diagnoser",),
}


def find_judge(name: str | None, task: str) -> type[Judge]:
    if name not in (None, *SUITABLE[task]):
        raise InputError(f"--judge {name}: not a judge for this data. Choose from: {', '.join(SUITABLE[task])}.")
    judge = JUDGES[name or SUITABLE[task][0]]
    judge.check_available()
    return judge
