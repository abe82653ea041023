"""Changes to a whole picture that leave what it shows: its shape, its contrast and its grain."""

from dataclasses import dataclass

import cv2
import numpy as np

from flawsmith.imaging.geometry import Size, blur, resize, size_of, within_area

KNOTS, LIGHT_SIDE, LIGHT_SIGMA, GRAIN_SHARE = 4, 25, 5.0, 1 / 80


@dataclass(frozen=True)
class Stretch:
    """Each axis stretched unevenly. The frame stays whole, and upright and level lines stay straight.

    `old` and `new` hold, for the rows and then the columns, the edges that map onto each other.
    """

    old: tuple[np.ndarray, np.ndarray]
    new: tuple[np.ndarray, np.ndarray]

    @classmethod
    def random(cls, size: Size, reach: float, rng: np.random.Generator) -> "Stretch":
        """Each place is scaled by about e^`reach` at most."""
        along = np.linspace(0, 1, 33)
        rates = [np.interp(along[1:], np.linspace(0, 1, KNOTS), rng.uniform(-1.4, 1.4, KNOTS)) for _ in size]
        rows, columns = (np.append(0, np.exp(reach * rate).cumsum()) for rate in rates)
        return cls((along * size[0], along * size[1]), (rows * size[0] / rows[-1], columns * size[1] / columns[-1]))

    def sources(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, ...]:
        """The x and the y from which each of these pixels comes."""
        axes = zip((rows, columns), self.new, self.old, strict=True)
        y, x = (np.interp(places + 0.5, new, old).astype(np.float32) - 0.5 for places, new, old in axes)
        return np.meshgrid(x, y)

    def apply(self, unit: np.ndarray) -> np.ndarray:
        across, down = self.sources(*map(np.arange, size_of(unit)))
        return cv2.remap(unit, across, down, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT).reshape(unit.shape)

    def box(self, box: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
        (top, bottom), (left, right) = (np.interp(box[1 - n :: 2], self.old[n], self.new[n]).tolist() for n in (0, 1))
        return left, top, right, bottom


def zoomed(unit: np.ndarray, share: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """The frame shows `share` of each side, mirrored where that passes the image, and moved by `shift` of a side."""
    centre = (np.array(size_of(unit)[::-1]) - 1) / 2
    move = np.column_stack([np.diag(share), centre * (1 - share + 2 * shift)])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(unit, move, size_of(unit)[::-1], flags=flags, borderMode=cv2.BORDER_REFLECT).reshape(
        unit.shape
    )


def retoned(colours: np.ndarray, exposure: float, contrast: float, grain: float) -> np.ndarray:
    """Three gains: on the light, on all that stands out from it, and once more on the finest of that."""
    size = size_of(colours)
    light = resize(blur(resize(colours, within_area(size, LIGHT_SIDE)), LIGHT_SIGMA), size)
    smooth = blur(colours, float(np.clip(GRAIN_SHARE * min(size), 0.8, 4)))
    # Summed in place, since images may be huge.
    cv2.addWeighted(light, exposure * (1 - contrast), smooth, exposure * contrast * (1 - grain), 0, smooth)
    return cv2.scaleAdd(colours, exposure * contrast * grain, smooth, smooth).reshape(colours.shape)


def shaded(colours: np.ndarray, unevenness: np.ndarray) -> np.ndarray:
    """Under uneven light. `unevenness` is a coarse grid of gains, in log units."""
    return colours * resize(np.exp(unevenness), size_of(colours))[..., None]
