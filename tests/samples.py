"""Small made-up data sets whose right answers are known."""

import cv2
import numpy as np
from PIL import Image


def surface(rng, size=(32, 32), grain=10.0):
    mottle = cv2.GaussianBlur(rng.normal(0, 1, size), (0, 0), 2)
    return 128 + 12 * mottle / mottle.std() + rng.normal(0, grain, size)


def part(rng, label, size=(32, 32)):
    """A grey surface: plain, with a dark spot, or with a bright line."""
    image = surface(rng, size)
    y, x = (int(rng.integers(side // 4, 3 * side // 4)) for side in size)
    if label == "spot":
        cv2.circle(image, (x, y), min(size) // 5, 20, -1)
    elif label == "line":
        image[:, x - 1 : x + 2] = 245
    return image.clip(0, 255).astype(np.uint8)


def write_class_folders(root, count=6, labels=("good", "line", "spot"), size=(32, 32), suffix=".png", seed=0):
    rng = np.random.default_rng(seed)
    for label in labels:
        (root / label).mkdir(parents=True)
        for index in range(count):
            Image.fromarray(part(rng, label, size)).save(root / label / f"{label}_{index}{suffix}")
    return root


def snapshot(root):
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}
