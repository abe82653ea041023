"""Model folders: JSON and safetensors, so that opening one runs no code."""

import atexit
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as packed_arrays
from safetensors.torch import load_file

from flawsmith.data.dataset import DataSet
from flawsmith.errors import InputError
from flawsmith.formats.folder import Folder
from flawsmith.formats.reading import read_dataset
from flawsmith.formats.writing import write_dataset
from flawsmith.generators.model import Model, build_method
from flawsmith.judges.base import Judge
from flawsmith.judges.registry import JUDGES
from flawsmith.storage.documents import read_document, write_document
from flawsmith.training.checkpoints import save_tensors

EXAMPLE_FIELDS = ("label", "group", "rate", "rpm", "window", "span", "picked")


def save_model(model: Model, folder: Path) -> None:
    method, examples = model.method, model.method.examples
    kept = [item.for_keeping() for item in examples.items]
    described = {
        "method": model.name,
        "settings": method.settings,
        "steps": model.steps,
        "good": examples.good,
        "classes": examples.classes,
        "examples": [{"name": item.name, "label": item.label, "group": item.group, **more} for item, more in kept],
    }
    write_document(folder / "generator.json", described)
    save_tensors(method.networks.state_dict(), folder / "generator.safetensors")
    # The examples are kept as a small data set in the user's own layout, which `generate` writes again.
    with tempfile.TemporaryDirectory(dir=folder) as loose:
        write_dataset(examples.having(item for item, _ in kept), [], Path(loose))
        files = {name: np.fromfile(Path(loose, name), np.uint8) for name in Folder.scan(Path(loose)).files}
    (folder / "examples.safetensors").write_bytes(packed_arrays(files))


def load_model(folder: Path) -> Model:
    folder = _model_folder(folder, "generator.json")
    described = read_document(folder / "generator.json", "method", "settings", "steps", "good", "classes", "examples")
    with _damage_named(folder), torch.random.fork_rng([]):
        method = build_method(described["method"], _unpack_examples(folder, described), described["settings"])
        method.networks.load_state_dict(load_file(folder / "generator.safetensors"))
    return Model(described["method"], method, steps=described["steps"])


def save_judge(judge: Judge, folder: Path) -> None:
    write_document(folder / "judge.json", {"judge": judge.name, "settings": judge.settings})
    save_tensors(judge.state(), folder / "judge.safetensors")


def load_judge(folder: Path) -> Judge:
    folder = _model_folder(folder, "judge.json")
    described = read_document(folder / "judge.json", "judge", "settings")
    with _damage_named(folder), torch.random.fork_rng([]):
        judge = JUDGES[described["judge"]](described["settings"])
        judge.load_state(load_file(folder / "judge.safetensors"))
    return judge


def _model_folder(given: Path, needed: str) -> Path:
    """A run's output folder stands for the model inside it."""
    for folder in (given, given / "model"):
        if (folder / needed).is_file():
            return folder
    maker = "`augment`" if needed == "judge.json" else "`fit`, or of an `augment` that added something"
    raise InputError(f"{given}: holds no {needed}. Point at the output of {maker}.")


def _unpack_examples(folder: Path, described: dict) -> DataSet:
    loose = Path(tempfile.mkdtemp(prefix="flawsmith-")).resolve()
    atexit.register(shutil.rmtree, loose, ignore_errors=True)
    with safe_open(folder / "examples.safetensors", "np") as packed:
        for name in packed.offset_keys():
            if not (path := (loose / name).resolve()).is_relative_to(loose):
                raise ValueError(f"the example {name!r} lies outside the model")
            path.parent.mkdir(parents=True, exist_ok=True)
            packed.get_tensor(name).tofile(path)
    data = read_dataset(loose, described["good"])
    found = {item.name: item for item in data.items}
    fields = [
        {key: tuple(value) if isinstance(value, list) else value for key, value in own.items()}
        for own in described["examples"]
    ]
    items = tuple(
        replace(found[own["name"]], **{key: own[key] for key in own if key in EXAMPLE_FIELDS}) for own in fields
    )
    return replace(data, items=items, classes=tuple(described["classes"]), good=described["good"], where=str(folder))


@contextmanager
def _damage_named(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (FileNotFoundError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{folder}: the model is damaged ({cause}). Copy it again, or fit it anew.") from None
