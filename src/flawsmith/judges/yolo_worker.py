"""Runs in a scratch folder, in the process that imports Ultralytics. The request is JSON on standard input."""

import json
import sys
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file
from ultralytics import YOLO
from ultralytics.data import utils as data_utils
from ultralytics.models.yolo.detect import DetectionTrainer
from ultralytics.nn.tasks import DetectionModel

NETWORK, LOG_EVERY = "yolo11n.yaml", 10


class UnscoredTrainer(DetectionTrainer):
    """flawsmith does the scoring, on data that this process never sees in training."""

    def validate(self) -> tuple[dict, float]:
        return {}, 0.0

    def final_eval(self) -> None:
        pass


def train(request: dict[str, Any]) -> list[float]:
    data_utils.check_font = lambda *_: None  # it would download one
    described = {"path": str(Path.cwd()), "train": "train.txt", "val": "train.txt", "nc": request["classes"]}
    Path("data.yaml").write_text(json.dumps(described))
    options = {
        "model": request["start"] or NETWORK,
        "data": "data.yaml",
        "epochs": 1,
        "imgsz": request["side"],
        "batch": request["batch"],
        "nbs": request["batch"],
        "device": request["device"],
        "seed": request["seed"],
        "optimizer": "AdamW",
        "lr0": 0.002,
        "warmup_epochs": 0,
        "close_mosaic": 0,
        "flipud": 0.5,
        "workers": 0,
        "project": str(Path.cwd()),
    }
    trainer: Any = UnscoredTrainer(overrides=options | dict.fromkeys(("amp", "val", "plots", "save"), False))
    losses: list[float] = []
    trainer.add_callback("on_train_batch_end", lambda own: losses.append(round(float(own.loss.detach()), 4)))
    trainer.train()
    save_file(
        {name: value.cpu().contiguous() for name, value in trainer.ema.ema.state_dict().items()}, "weights.safetensors"
    )
    return losses[::LOG_EVERY]


def detect(request: dict[str, Any]) -> list[list[list[float]]]:
    model: Any = YOLO(NETWORK)
    model.model = DetectionModel(NETWORK, nc=request["classes"], verbose=False)
    model.model.load_state_dict(load_file("weights.safetensors"))
    answers = []
    for image in request["images"]:
        boxes = model.predict(
            image, imgsz=request["side"], conf=0.001, max_det=100, device=request["device"], verbose=False
        )[0].boxes
        answers.append([[*box, *rest[4:]] for box, rest in zip(boxes.xyxyn.tolist(), boxes.data.tolist(), strict=True)])
    return answers


if __name__ == "__main__":
    asked = json.load(sys.stdin)
    Path("answer.json").write_text(json.dumps(train(asked) if asked["job"] == "train" else detect(asked)))
