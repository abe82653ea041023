import json

import numpy as np
import pytest
import yaml
from annotated_samples import put, write_layout
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sklearn.metrics import average_precision_score, jaccard_score

import flawsmith
from flawsmith.api.preparing import prepare
from flawsmith.data.defects import Defect
from flawsmith.data.images import ImageItem
from flawsmith.judges.registry import JUDGES
from flawsmith.metrics.detection import Detected
from flawsmith.metrics.evidence import class_mean
from flawsmith.metrics.segmentation import BINS, Segmented, score_bins
from flawsmith.selection import trial

CLASSES = ("a", "b", "c")


def random_detections(seed):
    rng, items, detections = np.random.default_rng(seed), [], []
    for _ in range(25):
        corners = rng.uniform(0, 60, (rng.integers(5), 2))
        truth, labels = (
            np.hstack([corners, corners + rng.uniform(15, 40, corners.shape)]),
            rng.integers(3, size=len(corners)),
        )
        defects = [Defect(CLASSES[label], tuple(box)) for label, box in zip(labels, truth, strict=True)]
        items.append(ImageItem.labelled(defects, name="", content=b"", label="a"))
        rows = rng.integers(len(truth), size=2 * len(truth)) if defects else []
        named = np.where(rng.random(len(rows)) < 0.8, labels[rows], 0)
        guesses = np.column_stack([truth[rows] + rng.normal(0, 2.5, (len(rows), 4)), rng.random(len(rows)), named])
        detections.append(np.vstack([guesses, [5, 5, 20, 20, rng.random(), 1]]))
    return items, detections


def by_pycocotools(items, detections):
    def entry(image, number, box):
        return {"image_id": image, "category_id": number, "bbox": [box[0], box[1], box[2] - box[0], box[3] - box[1]]}

    truth = [entry(n, CLASSES.index(d.label), d.box) for n, item in enumerate(items) for d in item.defects]
    known = COCO()
    known.dataset = {
        "info": {},
        "images": [{"id": number} for number in range(len(items))],
        "categories": [{"id": number} for number in range(3)],
        "annotations": [own | {"id": n, "iscrowd": 0, "area": 100} for n, own in enumerate(truth, 1)],
    }
    known.createIndex()
    guesses = [entry(n, int(row[5]), row) | {"score": row[4]} for n, rows in enumerate(detections) for row in rows]
    scoring = COCOeval(known, known.loadRes(guesses), "bbox")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    return scoring.stats[1], scoring.stats[0]


@pytest.mark.parametrize("seed", range(5))
def test_map_equals_pycocotools_also_under_resampling(seed):
    items, detections = random_detections(seed)
    weights = np.stack([np.ones(len(items)), np.arange(len(items)) % 2])
    evidence = Detected.of(items, CLASSES, detections)
    ours = np.column_stack([class_mean(evidence.per_class(weights)), evidence.second_scores(weights)["mAP50-95"]])
    np.testing.assert_allclose(ours, [by_pycocotools(items, detections), by_pycocotools(items[1::2], detections[1::2])])


def test_pixel_scores_equal_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.random((8, 2000)) < np.array([0.1] * 5 + [0] * 3)[:, None]
    logits = rng.normal(-5, 1, truth.shape) + truth * rng.normal(4, 2, truth.shape)
    logits[0], logits[7, 0] = logits[0].clip(max=-1), 3
    counts = [np.bincount(score_bins(a) + BINS * b, minlength=2 * BINS) for a, b in zip(logits, truth, strict=True)]
    evidence, everyone = Segmented([None] * 8, ("a",), np.reshape(counts, (8, 1, 2, BINS))), np.ones((1, 8))
    assert evidence.per_class(everyone)[0, 0] == pytest.approx(
        average_precision_score(truth.ravel(), logits.ravel()), abs=0.005
    )
    overlap, caught, passed = (value[0] for value in evidence.second_scores(everyone).values())
    assert (overlap, caught, passed) == pytest.approx((jaccard_score(truth.ravel(), logits.ravel() > 0), 4 / 5, 2 / 3))


@pytest.mark.parametrize(("layout", "judge"), [("labelme", "segmenter"), ("yolo boxes", "detector")])
def test_augment_measures_and_predict_finds_the_defects(layout, judge, tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "MOST_SEEDS", 1)
    monkeypatch.setattr(JUDGES[judge], "full_steps", 80)
    write_layout(tmp_path / "data", layout)
    parts = write_layout(tmp_path / "test", layout, seed=1)
    result = flawsmith.augment(
        tmp_path / "data", tmp_path / "out", test=tmp_path / "test", method="transplant", per_class=12
    )
    assert result.added == {"chip": 12, "pit": 12}
    assert result.augmented > 0.7
    assert "outlined in red" in (tmp_path / "out/report.html").read_text()

    records = flawsmith.predict(tmp_path / "out", tmp_path / "test", tmp_path / "found")
    assert json.loads((tmp_path / "found/predictions.json").read_text())["predictions"] == records
    right = 0
    for record in records:
        found = [(own["class"], *own["box"]) for own in record["defects"][:1]]
        truth = parts[record["file"].rpartition("/")[2].removesuffix(".png")][1]
        right += any(a[0] == b[0] and np.allclose(a[1:], b[1:], atol=4) for a in found for b in truth) or not (
            found or truth
        )
    assert right >= len(records) - 2
    assert len(list((tmp_path / "found/drawn").rglob("*.jpg"))) == sum(bool(record["defects"]) for record in records)


@pytest.mark.parametrize("layout", ["yolo boxes", "coco polygons", "voc"])
def test_val_writes_two_whole_data_sets(layout, tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "MOST_SEEDS", 1)
    for name in ("segmenter", "detector"):
        monkeypatch.setattr(JUDGES[name], "full_steps", 2)
    write_layout(tmp_path / "data", layout)
    flawsmith.augment(tmp_path / "data", tmp_path / "out", method="paste", per_class=2, val=0.3)
    written = flawsmith.load(tmp_path / "out/dataset")
    train, val = written.real("train"), written.real("val")
    assert (len(train) + len(val), len(written), written.classes) == (13, 17, ("(clean)", "chip", "pit"))
    assert all(val.counts.values())
    assert all(item.name.startswith("val/") for item in val.items)
    assert {item.split for item in written.items if item.synthetic} == {"train"}
    if layout == "yolo boxes":
        assert yaml.safe_load((tmp_path / "out/dataset/data.yaml").read_text())["val"] == "val"


def test_compare_and_score_look_at_the_defects(tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "MOST_SEEDS", 1)
    monkeypatch.setattr(JUDGES["segmenter"], "full_steps", 2)
    write_layout(data := tmp_path / "data", "labelme")
    write_layout(tmp_path / "test", "coco rle", seed=1)
    result = flawsmith.compare(
        data, tmp_path / "out", methods=["paste", "classic"], test=tmp_path / "test", per_class=2
    )
    assert set(result.methods) == {"paste", "classic"}
    scores = flawsmith.score(data, tmp_path / "test", features="resnet18")
    assert (scores["cropped"], scores["real"], set(scores["classes"])) == (True, 8, {"chip", "pit"})


def test_a_test_split_without_labels_does_not_score(tmp_path):
    write_layout(tmp_path, "yolo boxes")
    put(tmp_path / "images/test/unknown.png", np.zeros((96, 160), np.uint8))
    prepared = prepare(tmp_path, None, None, None, 0, None)
    assert prepared.test is None
    assert "shows no defect" in prepared.warnings[-1]


def test_ultralytics_can_judge_and_is_saved_without_pickles(tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "MOST_SEEDS", 1)
    monkeypatch.setattr(JUDGES["yolo"], "full_steps", 10)
    write_layout(tmp_path / "data", "voc")
    result = flawsmith.augment(tmp_path / "data", tmp_path / "out", method="paste", judge="yolo", per_class=2, val=0.3)
    assert (result.metric, result.measurement["steps"]) == ("mAP50", 10)
    assert {path.suffix for path in (tmp_path / "out/model").iterdir()} == {".json", ".safetensors"}
    assert len(flawsmith.predict(tmp_path / "out", tmp_path / "data/JPEGImages/part0_0.png")) == 1
