"""LabelMe: a JSON file of shapes for each image. Its points are pixel centres."""

import base64
import json
import posixpath
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageDraw

from flawsmith.data.defects import Defect
from flawsmith.data.images import ImageItem
from flawsmith.errors import InputError
from flawsmith.formats.annotated import AnnotatedLayout, class_name, files_with, inside, require_size
from flawsmith.formats.folder import Folder, parent_of
from flawsmith.formats.outlines import bounds_of
from flawsmith.formats.text import put_text, read_text
from flawsmith.imaging import codec

# The fewest points of each kind of shape.
SHAPES = {
    "polygon": 3,
    "oriented_rectangle": 4,
    "rectangle": 2,
    "circle": 2,
    "line": 2,
    "linestrip": 2,
    "mask": 2,
    "point": 1,
    "points": 1,
}
# As LabelMe's own export draws them.
LINE_WIDTH, POINT_RADIUS = 10, 5

Shape = dict[str, Any]


class LabelMe(AnnotatedLayout):
    name = "labelme"

    @classmethod
    def recognises(cls, folder: Folder) -> bool:
        return bool(files_with(folder, ".json", '"shapes"', '"imagePath"'))

    def read(self) -> None:
        self.version = "5.0.0"
        self.embedded: dict[str, bytes] = {}  # images that exist only inside their JSON file
        found: dict[str, tuple[Any, list[Shape]]] = {}
        for file in self.folder.with_suffix([".json"]):
            with self.noting_problems(file):
                content = json.loads(read_text(self.folder.root / file)[0])
                if isinstance(content, dict) and "shapes" in content:
                    image = self._image_of(file, content)
                    self.claim(image, file)
                    self.version = str(content.get("version") or self.version)
                    stored = self.embedded.get(image) or self.folder.root / image
                    height, width = (int(float(content.get(key) or 0)) for key in ("imageHeight", "imageWidth"))
                    size = (height, width) if height and width else codec.read_encoding(stored).size
                    found[image] = size, self._sound_shapes(file, content["shapes"], size)
        self.images = sorted([*self.images, *self.embedded])
        for image in self.images:
            size, shapes = found.get(image, (None, []))
            read = partial(_defects, shapes, size, self.folder.root / self.label_files[image]) if shapes else None
            self.add(image, [class_name(shape["label"]) for shape in shapes], read)
            if image in self.embedded:
                self.items[-1] = replace(self.items[-1], content=self.embedded[image])

    def write_labels(self, item: ImageItem, target: Path) -> None:
        folder = parent_of(self.label_files[item.sources[0].name])
        content: dict[str, Any] = {
            "version": self.version,
            "flags": {},
            "shapes": [shape for defect in item.defects for shape in _shapes_of(defect)],
            "imagePath": posixpath.relpath(item.name, folder or "."),
            "imageData": None,
            "imageHeight": item.size[0],
            "imageWidth": item.size[1],
        }
        put_text(target / self.label_path(item, ".json"), json.dumps(content))

    def _image_of(self, file: str, content: dict[str, Any]) -> str:
        try:
            return self.image_of(file, str(content.get("imagePath") or ""))
        except InputError:
            if not content.get("imageData"):
                raise
        stored = base64.b64decode(content["imageData"])
        name = f"{file[:-5]}.{codec.read_encoding(stored).format.lower().replace('jpeg', 'jpg')}"
        self.embedded[name] = stored
        return name

    def _sound_shapes(self, file: str, shapes: list[Shape], size: Any) -> list[Shape]:
        sound = []
        for number, shape in enumerate(shapes, 1):
            with self.noting_problems(file, f", shape {number}"):
                kind, points = _kind(shape), np.array(shape["points"], float).reshape(-1, 2)
                if len(points) < SHAPES.get(kind, np.inf):
                    raise InputError(f"is not a labelled shape ({kind} with {len(points)} points). Draw it again")
                class_name(shape["label"])
                inside(bounds_of(points), size)
                self.task = self.task if kind == "rectangle" else "masks"
                sound.append(shape)
        return sound


def _kind(shape: Shape) -> str:
    return str(shape.get("shape_type") or "polygon").strip().lower()


def _defects(shapes: list[Shape], size: Any, path: Path, item: ImageItem) -> list[Defect]:
    require_size(item, size, path)
    try:
        return [_defect(shape, size) for shape in shapes]
    except codec.DAMAGED as error:
        raise InputError(f"{path}: a mask shape cannot be read ({error}). Draw it again.") from None


def _defect(shape: Shape, size: tuple[int, int]) -> Defect:
    kind, label, points = _kind(shape), class_name(shape["label"]), np.array(shape["points"], float).reshape(-1, 2)
    plain = Defect(label, inside(bounds_of(points), size), record=shape)
    if kind == "rectangle":
        return plain
    radius = float(np.linalg.norm(points[1] - points[0])) if kind == "circle" else POINT_RADIUS
    left, top = (points.min(0) - radius - 2).clip(0).astype(int).tolist()
    right, bottom = np.minimum(points.max(0) + radius + 2, size[::-1]).astype(int).tolist()
    canvas = Image.new("L", (right - left, bottom - top))
    draw, local = ImageDraw.Draw(canvas), [tuple(point) for point in (points - (left, top)).tolist()]
    if kind == "mask":
        stored = codec.decode(base64.b64decode(shape["mask"]))[..., 0]
        canvas.paste(Image.fromarray(stored), (int(local[0][0]), int(local[0][1])))
    elif kind in ("line", "linestrip"):
        draw.line(local, fill=1, width=LINE_WIDTH)
    elif kind in ("circle", "point", "points"):
        for x, y in local[:1] if kind == "circle" else local:
            draw.ellipse([x - radius, y - radius, x + radius, y + radius], fill=1, outline=1)
    else:
        draw.polygon(local, fill=1, outline=1)
    return Defect.from_mask(label, np.asarray(canvas) > 0, left, top, record=shape) or plain


def _shapes_of(defect: Defect) -> list[Shape]:
    if defect.record is not None:
        return [defect.record]
    if defect.mask is None:
        kind, outlines = "rectangle", [np.reshape(defect.box, (2, 2))]
    else:
        contours = cv2.findContours(defect.mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        # A speck or a thin line has too few corners for a polygon, so its last one is repeated.
        outlines = [
            np.pad(own[:, 0], ((0, max(0, 3 - len(own))), (0, 0)), "edge") + defect.bounds[:2] for own in contours
        ]
        kind = "polygon"
    return [
        {
            "label": defect.label,
            "points": points.astype(float).tolist(),
            "group_id": None,
            "shape_type": kind,
            "flags": {},
        }
        for points in outlines
    ]
