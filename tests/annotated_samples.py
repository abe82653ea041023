"""A made-up part with known defects, written in each annotation format without the product's help."""

import json

import cv2
import numpy as np
import yaml
from PIL import Image
from pycocotools import mask as rle
from samples import surface

SIZE = (96, 160)
PART = np.s_[24:72]  # the rows of the part; above and below it is dark background
NAMES = ["unused", "pit", "chip"]  # their places are their ids


def scene(rng, labels, size=SIZE):
    """An image, and each defect as (label, left, top, right, bottom). Pits lie inside, chips on the edge."""
    image = rng.normal(25, 2, size)
    image[PART] = surface(rng, size, 4)[PART] / 2 + 110
    defects = []
    for place, label in enumerate(labels):
        left = int(rng.integers(14, 54)) + 80 * place
        top = int(rng.integers(40, 46)) if label == "pit" else 24
        image[top : top + 10, left : left + 12] = rng.normal(70 if label == "pit" else 250, 4, (10, 12))
        defects.append((label, left, top, left + 12, top + 10))
    return image.clip(0, 255).astype(np.uint8), defects


def scenes(seed=0, clean=6, mixed=True):
    rng = np.random.default_rng(seed)
    contents = [["pit"]] * 3 + [["chip"]] * 3 + [["pit", "chip"]] * mixed + [[]] * clean
    return {f"part{seed}_{number}": scene(rng, labels) for number, labels in enumerate(contents)}


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8")
    else:
        (content if isinstance(content, Image.Image) else Image.fromarray(content)).save(path)


def corners(left, top, right, bottom):
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def index_mask(defects, values=None):
    mask = np.zeros(SIZE, np.uint8)
    for label, left, top, right, bottom in defects:
        mask[top:bottom, left:right] = values or NAMES.index(label)
    return mask


def yolo(root, parts, polygons=False):
    for name, (image, defects) in parts.items():
        put(root / f"images/train/{name}.png", image)
        lines = []
        for label, left, top, right, bottom in defects:
            box = np.array([((left + right) / 2, (top + bottom) / 2), (right - left, bottom - top)])
            points = (corners(left, top, right, bottom) if polygons else box) / SIZE[::-1]
            lines.append(" ".join(map(str, [NAMES.index(label), *points.ravel()])))
        if defects:
            put(root / f"labels/train/{name}.txt", "\n".join(lines))
    put(root / "data.yaml", yaml.safe_dump({"train": "images/train", "val": "images/train", "names": NAMES}))


def coco(root, parts, shape="polygon"):
    images, annotations = [], []
    for number, (name, (image, defects)) in enumerate(parts.items(), 10):
        put(root / f"images/{name}.png", image)
        images.append({"id": number, "file_name": f"{name}.png", "height": SIZE[0], "width": SIZE[1], "line": 4})
        for label, left, top, right, bottom in defects:
            packed = rle.encode(np.asfortranarray(index_mask([(label, left, top, right, bottom)], 1)))
            segmentation = {
                "polygon": [corners(left, top, right, bottom).ravel().tolist()],
                "rle": {"size": packed["size"], "counts": packed["counts"].decode()},
                "box": [],
            }[shape]
            box = [left, top, right - left, bottom - top]
            ids = {"id": 3 * len(annotations) + 1, "image_id": number, "category_id": 5 * NAMES.index(label) + 1}
            annotations.append(ids | {"bbox": box, "area": 120, "iscrowd": 0, "segmentation": segmentation, "by": "A"})
    categories = [{"id": 5 * number + 1, "name": name} for number, name in enumerate(NAMES)]
    content = {"info": {"plant": "Nord"}, "images": images, "annotations": annotations, "categories": categories}
    put(root / "annotations.json", json.dumps(content))


def voc(root, parts):
    for name, (image, defects) in parts.items():
        put(root / f"JPEGImages/{name}.png", image)
        objects = "".join(
            f"<object><name>{label}</name><by>A</by><bndbox><xmin>{left + 1}</xmin><ymin>{top + 1}</ymin>"
            f"<xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox></object>"
            for label, left, top, right, bottom in defects
        )
        size = f"<size><width>{SIZE[1]}</width><height>{SIZE[0]}</height></size>"
        put(root / f"Annotations/{name}.xml", f"<annotation><filename>{name}</filename>{size}{objects}</annotation>")
    put(root / "ImageSets/Main/train.txt", "\n".join(parts))


def labelme(root, parts):
    for name, (image, defects) in parts.items():
        put(root / f"{name}.png", image)
        shapes = [
            {"label": label, "points": corners(left, top, right - 1, bottom - 1).tolist(), "shape_type": "polygon"}
            for label, left, top, right, bottom in defects
        ]
        if defects:
            put(root / f"{name}.json", json.dumps({"shapes": shapes, "imagePath": f"C:\\old\\{name}.png"}))


def masks(root, parts, kind):
    for name, (image, defects) in parts.items():
        folder = (defects[0][0] if defects else "good") if kind in ("binary", "soft") else ""
        put(root / f"images/{folder}/{name}.png", image)
        mask = index_mask(defects, 255 if folder else None)
        if kind == "soft":
            mask = np.where(mask, 255 - np.arange(SIZE[0] * SIZE[1]).reshape(SIZE) % 100, cv2.dilate(mask, None) // 4)
        elif kind == "palette":
            (mask := Image.fromarray(mask)).putpalette([0, 0, 0, 9, 9, 9, 128, 0, 0, 0, 128, 0])
        elif kind == "colour":
            mask = np.uint8([(0, 0, 0), (250, 50, 83), (52, 209, 183)])[mask]
        if defects or not folder:
            put(root / f"masks/{folder}/{name}.png", mask.astype(np.uint8) if kind == "soft" else mask)
    if kind == "colour":
        put(
            root / "labelmap.txt",
            "# label:color_rgb:parts:actions\nbackground:0,0,0::\npit:250,50,83::\nchip:52,209,183::",
        )
    elif not folder:
        put(root / "class_names.txt", "_background_\npit\nchip\n")


def mvtec(root, parts):
    for number, (name, (image, defects)) in enumerate(parts.items()):
        folder = f"test/{defects[0][0]}" if defects else "test/good" if number % 2 else "train/good"
        put(root / f"{folder}/{name}.png", image)
        if defects:
            put(root / f"ground_truth/{defects[0][0]}/{name}_mask.png", index_mask(defects, 255))


# Each layout: its writer, the options for that, and the format and task that it should be found to have.
LAYOUTS = {
    "yolo boxes": (yolo, (), "yolo", "boxes"),
    "yolo polygons": (yolo, (True,), "yolo", "masks"),
    "coco polygons": (coco, ("polygon",), "coco", "masks"),
    "coco rle": (coco, ("rle",), "coco", "masks"),
    "coco boxes": (coco, ("box",), "coco", "boxes"),
    "voc": (voc, (), "voc", "boxes"),
    "labelme": (labelme, (), "labelme", "masks"),
    "binary masks": (masks, ("binary",), "masks", "masks"),
    "soft masks": (masks, ("soft",), "masks", "masks"),
    "indexed masks": (masks, ("indexed",), "masks", "masks"),
    "palette masks": (masks, ("palette",), "masks", "masks"),
    "colour masks": (masks, ("colour",), "masks", "masks"),
    "mvtec": (mvtec, (), "mvtec", "masks"),
}


def write_layout(root, layout, **options):
    write, arguments, *_ = LAYOUTS[layout]
    parts = scenes(mixed=layout not in ("binary masks", "soft masks", "mvtec"), **options)
    write(root, parts, *arguments)
    return parts
