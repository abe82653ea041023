"""Files that are too large, lead elsewhere, or would be run."""

import base64
import csv
import os
import pickle
import re
import shutil
import struct
import sys
import time
import tracemalloc
import zipfile
import zlib
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
import soundfile
from annotated_samples import LAYOUTS, put
from layout_samples import reading, write_any
from PIL import Image
from safetensors.numpy import load_file, save_file
from samples import snapshot, write_class_folders

import flawsmith
from flawsmith import InputError
from flawsmith.formats.writing import write_dataset
from flawsmith.imaging import codec
from flawsmith.report.pages import write_page
from flawsmith.report.pictures import confusion_figure
from flawsmith.selection.command import CommandScorer, command_words
from flawsmith.selection.judging import Trial
from flawsmith.training.budget import Budget

STORED = Path(__file__).parent / "stored" / "format-1"


def link(path, target):
    path.unlink(missing_ok=True)
    try:
        path.symlink_to(target, target.is_dir())
    except OSError:
        pytest.skip("links cannot be made here")


def sparse(name, size, start=b""):
    def write(root):
        with (root / name).open("wb") as file:
            file.write(start)
            file.truncate(size)

    return write


def huge_png(root):
    raw = bytearray((root / "pit/part4.png").read_bytes())
    raw[16:24] = struct.pack(">II", 12_000, 12_000)
    raw[29:33] = struct.pack(">I", zlib.crc32(raw[12:29]))
    (root / "pit/part4.png").write_bytes(raw)


def huge_npz(root):
    with zipfile.ZipFile(root / "pit/part1.npz", "w") as packed:
        for name in "abc":
            packed.writestr(f"{name}.npy", b"")
            packed.filelist[-1].file_size = 2**31 - 2


def huge_mat(root):
    packed = zlib.compress(struct.pack("<II", 14, 2**32 - 8))
    header = (root / "pit/part1.mat").read_bytes()[:128]
    (root / "pit/part1.mat").write_bytes(header + 2 * (struct.pack("<II", 15, len(packed)) + packed))


def mat_73(fill):
    def write(root):
        with h5py.File(root / "pit/part1.mat", "w", userblock_size=512) as file:
            fill(file)
        with (root / "pit/part1.mat").open("r+b") as file:
            file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")

    return write


def text(name, content):
    return lambda root: put(root / name, content)


def changed(name, old, new):
    return lambda root: put(root / name, re.sub(old, new, (root / name).read_text(), count=1))


def many_classes(root):
    for number in range(1001):
        put(root / f"{number}/a.png", "")


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30)) + "names: *a30"
ENTITIES = '<!DOCTYPE a [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]><annotation>&b;</annotation>'
XML, COCO, LABELS = "Annotations/part0_0.xml", "annotations.json", "labels/train/part0_0.txt"
REFUSED = [
    ("class folders", huge_png, "part4.png: it has over 120 megapixels"),
    ("class folders", sparse("pit/part4.png", 2**30 + 1), "part4.png: it is over the limit of 1,024 MB"),
    ("class folders", text("a/" * 18 + "a.png", ""), "over 16 folders deep"),
    ("class folders", lambda root: link(root / "pit/loop", root), "link that loops"),
    ("class folders", lambda root: link(root / "pit/gone.png", root / "nothing"), "gone.png: the link leads nowhere"),
    ("class folders", many_classes, "over the limit of 1000"),
    ("metadata", sparse("metadata.csv", 2**29 + 1), "metadata.csv: holds over the limit of 512 MB"),
    ("yolo boxes", sparse(LABELS, 2**29 + 1), "part0_0.txt: holds over the limit of 512 MB"),
    ("yolo boxes", text("data.yaml", ALIASES), "data.yaml: has over 16 aliases"),
    ("yolo boxes", text("data.yaml", "names: !!python/object/apply:os.getcwd []"), "data.yaml: cannot be read"),
    ("yolo boxes", lambda r: [put(r / "data.yaml", f"nc: {10**12}"), put(r / LABELS, "1e11 .5 .5 .1 .1")], "unknown"),
    ("coco boxes", text(COCO, '{"file_name":' + "[" * 10**6), "annotations.json: is nested too deeply"),
    ("coco rle", changed(COCO, '"height": 96', f'"height": {10**9}'), "is for an image of"),
    ("coco rle", changed(COCO, r'"counts": "[^"]*"', '"counts": [5, 5]'), "runs do not fill"),
    ("coco rle", changed(COCO, r'"counts": "[^"]*"', '"counts": "55oo"'), "runs are garbled"),
    ("voc", text(XML, ENTITIES), "part0_0.xml: cannot be read .EntitiesForbidden"),
    ("voc", changed(XML, "<by>A</by>", "<a>" * 5000 + "</a>" * 5000), "part0_0.xml: is nested over 32"),
    ("csv", sparse("pit/part1.csv", 2**32 + 1), "part1.csv: holds over the limit of 4,096 MB"),
    ("npz", huge_npz, "part1.npz: holds over the limit"),
    ("mat", huge_mat, "part1.mat: holds over the limit"),
    ("mat", mat_73(lambda file: file.create_dataset("x", (10**11,), "f4", chunks=True)), "part1.mat: holds over"),
    ("mat", mat_73(lambda file: file.update(x=h5py.ExternalLink("other.h5", "x"))), "part1.mat: holds links"),
    ("mat", mat_73(lambda file: file.create_dataset("x", (9,), "u1", external="other.bin")), "part1.mat: holds links"),
    ("wav", lambda root: soundfile.write(root / "pit/part1.wav", np.zeros((9, 65)), 2000), "has 65 channels"),
]


@pytest.mark.skipif(os.name == "nt", reason="its files are not sparse")
@pytest.mark.parametrize(("layout", "spoil", "message"), REFUSED)
def test_refused_in_little_memory(layout, spoil, message, tmp_path):
    reading(write_any(tmp_path, layout))  # so that imports are not counted
    spoil(tmp_path)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            reading(tmp_path)
        assert tracemalloc.get_traced_memory()[1] < 30 * 2**20
    finally:
        tracemalloc.stop()


def test_twenty_megapixels_are_within_the_limits(tmp_path):
    Image.new("L", (5472, 3648), 7).save(tmp_path / "a.png", compress_level=1)
    assert codec.decode(tmp_path / "a.png").shape == (3648, 5472, 1)


@pytest.mark.parametrize("absolute", [False, True])
@pytest.mark.parametrize("layout", ["coco boxes", "voc", "labelme", "metadata", "yolo boxes"])
def test_a_written_path_reaches_nothing_outside(layout, absolute, tmp_path):
    root = write_any(tmp_path / "data", layout)
    put(tmp_path / "private/secret.png", np.full((96, 160), 9, np.uint8))
    put(tmp_path / "private/secret.txt", "secret.png")
    written = (tmp_path / "private/secret.png").as_posix() if absolute else "../private/secret.png"
    if layout == "yolo boxes":
        put(root / "data.yaml", f"names: [a, pit, chip]\ntrain: [images/train, {written[:-11]}, {written[:-3]}txt]")
    elif layout == "metadata":
        changed("metadata.csv", r"\Z", f"{written},pit,unit 9\n")(root)
    elif layout == "coco boxes":  # a stale folder before a name that exists, which the writer repeats
        changed(COCO, "part0_0.png", written.replace("secret", "part0_0"))(root)
    else:
        changed(XML if layout == "voc" else "part0_0.json", r"C:.*png|(?<=<filename>)part0_0", written)(root)
    before, data = snapshot(tmp_path), flawsmith.load(root)
    samples = flawsmith.generate(flawsmith.fit(data, method="classic"), per_class=4).items
    write_dataset(data, samples, tmp_path / "out", other_files=True)
    assert {name: own for name, own in snapshot(tmp_path).items() if not name.startswith("out/")} == before
    assert before["private/secret.png"] not in snapshot(tmp_path / "out").values()
    assert all(item.content.is_relative_to(root) for item in data.items)


@pytest.mark.parametrize("layout", [*LAYOUTS, "metadata"])
def test_no_label_file_or_annotated_image_may_be_a_link_to_elsewhere(layout, tmp_path):
    root = write_any(tmp_path / "data", layout)
    by_place = {(path.parent, path.suffix): path for path in root.rglob("*.*")}
    for path in (own for own in by_place.values() if layout != "metadata" or own.suffix == ".csv"):
        link(path, moved := path.rename(tmp_path / path.name))
        with pytest.raises(InputError, match=f"{path.name}: a link leads out of the data set"):
            flawsmith.load(root)
        moved.replace(path)


def test_class_folders_may_link_to_images_but_to_nothing_else(parts, tmp_path):
    clean = reading(parts)
    put(secret := tmp_path / "secret", "private")
    link(parts / "spot", (parts / "spot").rename(tmp_path / "spots"))
    link(parts / "line/line_0.png", (parts / "line/line_0.png").rename(tmp_path / "0a1b2c"))
    link(parts / "notes.md", secret)
    assert reading(parts) == clean
    write_dataset(flawsmith.load(parts), [], tmp_path / "out", other_files=True)
    assert b"private" not in snapshot(tmp_path / "out").values()
    link(parts / "line/key.png", secret)
    with pytest.raises(InputError, match=r"key\.png: a link leads out"):
        flawsmith.load(parts)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("name", ["generator.safetensors", "examples.safetensors", "generator.json"])
def test_a_pickle_in_a_model_is_not_run(name, tmp_path):
    model = shutil.copytree(STORED / "classic", tmp_path / "model")
    (model / name).write_bytes(pickle.dumps(Trap(tmp_path / "ran")))
    with pytest.raises(InputError, match="model"):
        flawsmith.generate(model, per_class=1)
    assert not (tmp_path / "ran").exists()


def test_a_model_names_no_code_and_unpacks_nowhere_else(tmp_path):
    model = shutil.copytree(STORED / "classic", tmp_path / "model")
    packed = load_file(STORED / "classic/examples.safetensors")
    save_file(packed | {str(tmp_path / "escaped"): np.zeros(1, np.uint8)}, model / "examples.safetensors")
    with pytest.raises(InputError, match="lies outside the model"):
        flawsmith.generate(model, per_class=1)
    assert not (tmp_path / "escaped").exists()
    save_file(packed, model / "examples.safetensors")
    changed("generator.json", '"method": "classic"', '"method": "os.getcwd"')(model)
    with pytest.raises(InputError, match=r"os\.getcwd"):
        flawsmith.generate(model, per_class=1)


@pytest.mark.parametrize("own_table", [False, True])
def test_names_are_no_formulas_in_our_tables(own_table, tmp_path):
    root = write_any(tmp_path / "data", "wav")
    (root / "pit").rename(root / "=1+1")
    (root / "chip").rename(root / "-1")
    put(root / "metadata.csv", "file,label,group\npart0,good,a\n") if own_table else (root / "metadata.csv").unlink()
    flawsmith.generate(flawsmith.fit(root, method="recut", window=64), tmp_path / "out", per_class=1)
    for name in ("metadata.csv", "synthetic.csv"):
        cells = {cell for row in csv.reader((tmp_path / "out" / name).read_text().splitlines()) for cell in row}
        assert {cell for cell in cells if cell.startswith(("=", "-"))} == {"-1"}
    assert flawsmith.load(tmp_path / "out").defects == ["-1", "=1+1"]


def test_names_stay_text_in_the_report(tmp_path):
    name = '"><script>$\\x$ 划痕\x1b'
    uri = confusion_figure({"arm": [[1]]}, [name])
    assert name[:-1] in "".join(ElementTree.fromstring(base64.b64decode(uri.partition(",")[2])).itertext())
    result = dict.fromkeys(("study", "preset", "summary"), name) | {"notes": [name], "warnings": [], "claims": []}
    tables = [{"title": name, "header": [name], "rows": [[name]], "caption": name}]
    write_page(tmp_path / "a.html", "study.html", result=result | {"tables": tables}, figures={name: uri})
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert (page.count("<script"), page.count("&lt;script")) == (0, 10)


def test_names_stay_text_for_the_judge_command(tmp_path):
    data = flawsmith.load(write_class_folders(tmp_path / "data", 2, ("good", "$(exit 3); a")))
    (scratch := tmp_path / "out {val} & 'more'").mkdir()
    put(script := tmp_path / "count.py", "import os, sys\nprint(sum(len(os.listdir(own)) for own in sys.argv[1:]))")
    scorer = CommandScorer(command_words(f'"{sys.executable}" -S "{script}"'), scratch, Budget(time.monotonic() + 60))
    scorer.run([("arm", Trial(data, [], data, 0, Budget()))])
    assert scorer.scores == {"arm": [4]}
