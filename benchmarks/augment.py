"""Runs `flawsmith augment` under a stopwatch. The target is 110% of --time, and 3 GB.

usage: augment.py DATA -o OUT [OPTIONS OF AUGMENT]
"""

import json
import sys
from pathlib import Path

from common import flawsmith, print_table

if __name__ == "__main__":
    run = flawsmith("augment", *sys.argv[1:])
    result = json.loads(Path(sys.argv[sys.argv.index("-o") + 1], "result.json").read_text())
    row = (
        result["method"],
        f"{result['metric']} {result['real']:.3f} → {result['augmented']:.3f}",
        "{low:+.3f} to {high:+.3f}".format(**result["gain"]),
        result["verdict"],
        f"{run.seconds:.0f} of {result['settings']['time']:.0f} s",
        f"{run.gigabytes:.1f} GB",
    )
    print_table(("Method", "Score", "Interval of the gain", "Verdict", "Time", "Memory"), [row])
