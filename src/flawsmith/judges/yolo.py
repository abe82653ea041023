"""Ultralytics YOLO as the judge. It is AGPL, so it is an extra, and runs offline in a process of its own."""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from flawsmith.data.images import ImageItem, ImageSet, pixel_space, typical_size
from flawsmith.errors import InputError, TrainingError
from flawsmith.imaging import codec
from flawsmith.imaging.geometry import resize
from flawsmith.imaging.pixel_space import PixelSpace
from flawsmith.judges.base import Settings
from flawsmith.judges.boxes import BoxJudge
from flawsmith.judges.dense import working_scale
from flawsmith.pretrained import WEIGHTS_VARIABLE
from flawsmith.training.budget import Budget
from flawsmith.training.loop import Curves

BATCH, FEWEST_STEPS, START_SECONDS = 8, 10, 12
# Ultralytics cannot be stopped by the clock and repeated, so the steps come from this estimate for 160 pixels.
STEP_SECONDS = {"cpu": 0.2, "gpu": 0.03}
OFFLINE = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "false"}


class YoloJudge(BoxJudge):
    name = "yolo"
    description = "Ultralytics YOLO11n, with its own augmentation"
    full_steps, forks = 1000, False

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.space = PixelSpace(**settings["space"])
        self.weights: dict[str, Tensor] = {}

    @classmethod
    def check_available(cls) -> None:
        if importlib.util.find_spec("ultralytics") is None:
            raise InputError("--judge yolo: Ultralytics is not installed. Run: pip install ultralytics-opencv-headless")

    @classmethod
    def resolve(cls, real: ImageSet) -> Settings:
        side = max(typical_size(real.items)) * working_scale(real, 64)
        return {
            "classes": [label for label in real.classes if label != real.good],
            "good": real.good,
            "space": asdict(pixel_space(real.items)),
            "side": 32 * int(np.clip(round(side / 32), 2, 20)),
        }

    def state(self) -> dict[str, Tensor]:
        return self.weights

    def load_state(self, state: dict[str, Tensor]) -> None:
        self.weights = state

    def fit(self, data: ImageSet, budget: Budget) -> Curves:
        each = (
            STEP_SECONDS["cpu"] * (self.settings["side"] / 160) ** 2
            if self.device.type == "cpu"
            else STEP_SECONDS["gpu"]
        )
        affordable = int(np.clip((budget.seconds_left - START_SECONDS) / each, FEWEST_STEPS, self.full_steps))
        steps = budget.ledger.setdefault(budget.stage, [affordable] * 2)[-1]
        seed, pools = int(torch.randint(2**31, ())), [items for items in data.by_class.values() if items]
        rng = np.random.default_rng(seed)
        drawn = [own[rng.integers(len(own))] for own in (pools[row % len(pools)] for row in range(steps * BATCH))]
        start = Path(os.environ.get(WEIGHTS_VARIABLE, os.devnull)) / "yolo11n.pt"
        with tempfile.TemporaryDirectory() as scratch:
            # All the draws form one epoch, so that every arm gets the same steps, whatever its size.
            paths = self._export(list(dict.fromkeys(drawn)), Path(scratch))
            Path(scratch, "train.txt").write_text("\n".join(str(paths[item]) for item in drawn), encoding="utf-8")
            self._run(
                scratch, job="train", batch=BATCH, seed=seed, start=str(start.resolve()) if start.is_file() else None
            )
            self.weights = {
                name: value.clone() for name, value in load_file(Path(scratch, "weights.safetensors")).items()
            }
            return {"loss": json.loads(Path(scratch, "answer.json").read_text())}

    def detect(self, items: Sequence[ImageItem]) -> Iterator[np.ndarray]:
        with tempfile.TemporaryDirectory() as scratch:
            save_file(self.weights, Path(scratch, "weights.safetensors"))
            self._run(scratch, job="detect", images=[str(path) for path in self._export(items, Path(scratch)).values()])
            answers = json.loads(Path(scratch, "answer.json").read_text())
        for item, rows in zip(items, answers, strict=True):
            yield np.reshape(rows, (-1, 6)) * (*item.size[::-1] * 2, 1, 1)

    def _export(self, items: Sequence[ImageItem], folder: Path) -> dict[ImageItem, Path]:
        paths = {item: folder / f"{number}.png" for number, item in enumerate(items)}
        for item, path in paths.items():
            height, width = (max(10, round(side * self.settings["side"] / max(item.size))) for side in item.size)
            like = codec.Encoding((height, width))
            path.write_bytes(
                codec.encode(self.space.to_stored(self.space.to_unit(resize(item.pixels(), like.size)), like), like)
            )
            lines = []
            for defect in (own for own in item.defects if own.label in self.classes):
                low, high = np.reshape(defect.box, (2, 2)) / item.size[::-1]
                lines.append(" ".join(map(str, [self.classes.index(defect.label), *(low + high) / 2, *high - low])))
            path.with_suffix(".txt").write_text("\n".join(lines))
        return paths

    def _run(self, scratch: str, **request: object) -> None:
        request |= {"classes": len(self.classes), "side": self.settings["side"], "device": str(self.device)}
        command = [sys.executable, "-P", str(Path(__file__).with_name("yolo_worker.py"))]
        environment = os.environ | OFFLINE | {"YOLO_CONFIG_DIR": scratch}
        done = subprocess.run(
            command,
            input=json.dumps(request),
            cwd=scratch,
            env=environment,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode:
            raise TrainingError(f"Ultralytics failed: {done.stderr.strip().rpartition(chr(10))[2]}")
