"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Data = Annotated[Path, Argument(metavar="DATA", help="A folder of labelled images or recordings.")]
Out = Annotated[Path, Option("--out", "-o", metavar="OUT", help="A new folder for the output.")]
Test = Annotated[Path | None, Option(metavar="DIR", help="Real data to score on. Nothing learns from it.")]
Time = Annotated[str, Option(metavar="DURATION", help="The limit for the whole command, such as 90s, 5m or 1h.")]
PerClass = Annotated[int | None, Option(metavar="N", help="Synthetic files for each defect class.")]
Seed = Annotated[int, Option(metavar="N", help="Another seed gives other samples.")]
Good = Annotated[str | None, Option(metavar="CLASS", help="The clean class, if its name is not a usual one.")]
Preset = Annotated[str, Option(metavar="quick|paper", help="Sized for minutes on a CPU, or as published.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Weights = Annotated[Path | None, Option(metavar="DIR", help="Take pretrained weights from here, not the model hub.")]
JudgeName = Annotated[str | None, Option(metavar="NAME", help="googlenet; for masks or boxes, detector or yolo.")]
Window = Annotated[int | None, Option(metavar="N", help="For recordings: the samples in a window.")]
