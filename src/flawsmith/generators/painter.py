"""What all methods that paint defects share: choosing an example, a part and a place, and labelling the result."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import ClassVar, TypeVar

import cv2
import numpy as np

from flawsmith.data.defects import Defect
from flawsmith.data.images import ImageItem, ImageSet, pixel_space
from flawsmith.errors import InputError, UnpaintableError
from flawsmith.generators.base import Method, Settings
from flawsmith.imaging import codec
from flawsmith.imaging.geometry import Size
from flawsmith.imaging.pixel_space import PixelSpace
from flawsmith.painting.donors import Donor
from flawsmith.painting.placement import Site, find_site
from flawsmith.painting.regrowth import within_box
from flawsmith.painting.screening import outliers
from flawsmith.painting.sizes import draw_size, fitted, free_growth
from flawsmith.painting.windows import clipped, cut, depth, solid, window_around
from flawsmith.parallel import thread_map
from flawsmith.seeds import random_stream
from flawsmith.training.budget import Budget
from flawsmith.training.loop import Curves

Picked = TypeVar("Picked")
Plan = tuple[Donor, ImageItem, Site]
Painted = tuple[ImageItem, ImageItem, np.ndarray, list[Defect]]  # the example, the ground, and what it became

ATTEMPTS, GROUNDS_COMPARED, MOST_PER_IMAGE, SCREENED = 40, 2, 3, 200
# A new defect must change the surface by this share of its example's contrast, and by this much of the range.
VISIBLE_SHARE, VISIBLE = 0.5, 3 / 255


@dataclass(frozen=True)
class Patch:
    """A defect for a window: its pixels, how much of them shows, and what is labelled."""

    pixels: np.ndarray
    opacity: np.ndarray
    mask: np.ndarray


class Painter(Method):
    """Subclasses say how a defect is rendered. Pixels outside a new defect's window are never touched."""

    paints = True
    threaded: ClassVar[bool] = True  # False where rendering draws on torch's one random stream

    def __init__(self, examples: ImageSet, settings: Settings) -> None:
        super().__init__(examples, settings)
        self.space = PixelSpace(**settings["space"])
        self.colour_space = replace(self.space, alpha=False)
        self._donors: dict[Defect, Donor] = {}

    @classmethod
    def resolve(cls, data: ImageSet, given: Settings) -> Settings:
        space = pixel_space(data.items)
        return {"space": asdict(space), "classes": data.defects, "free_side": free_growth(data), "resizes": True}

    def fit(self, data: ImageSet, budget: Budget) -> dict[str, Curves]:
        self.settings["suspects"] = [item.name for item in self._outliers(self._clean(self.examples))]
        return {}

    def render(self, donor: Donor, size: Size, ground: np.ndarray, rng: np.random.Generator) -> Patch:
        """A defect of `size` for the window `ground`. The donor is already flipped."""
        raise NotImplementedError

    def usable_grounds(self, onto: ImageSet) -> ImageSet:
        clean = self._clean(onto) if onto.good or onto.annotated else list(onto.items)
        if not clean or (not onto.good and len(onto.classes) > 1):
            raise InputError(f"--onto {onto.where}: has no clean class. Point at a folder of clean images alone.")
        suspects = set(self._outliers(clean := clean[:: len(clean) // SCREENED + 1]))
        return onto.having(item for item in clean if item not in suspects)

    def sample(self, label: str, count: int, seed: int, onto: ImageSet | None) -> Iterator[ImageItem]:
        def paint(index: int) -> Painted:
            return self._paint(label, onto, random_stream(seed, index))

        if self.threaded:
            return thread_map(lambda index: _finished(*paint(index)), range(count))
        return thread_map(lambda painted: _finished(*painted), map(paint, range(count)))

    def notes(self) -> list[str]:
        if suspects := self.settings["suspects"]:
            return [
                f"{len(suspects)} images without labels look unlike the rest, and were not painted on. "
                f"Check them for missed defects: {', '.join(suspects[:8])}."
            ]
        if not self._clean_grounds:
            return ["There are no clean images, so new defects went into the clean regions of labelled ones."]
        return []

    def donors(self, item: ImageItem, label: str) -> list[Donor]:
        """Its defects of a class that can be moved: visible, and with no defect of another class inside."""
        own = (self._donor(item, defect) for defect in item.defects if defect.label == label)
        return [donor for donor in own if not donor.hides_others and donor.contrast >= VISIBLE]

    def plans(self, label: str, onto: ImageSet | None, rng: np.random.Generator) -> Iterator[Plan]:
        """Examples of the class, each with the best place for it on a few random parts. Later ones ask for less."""
        for attempt in range(ATTEMPTS):
            need = attempt / ATTEMPTS
            # Without clean images, a class goes on its own kind of surface for as long as there is room.
            labelled = self.examples.items if need > 0.5 and self._classes_mix else self.examples.by_class[label]
            # Defective parts often differ from clean ones all over, in wear or dirt, and a model must see that too.
            own = (share := self.settings.get("on_defective")) and rng.random() < share
            grounds = onto.items if onto else labelled if own else self._clean_grounds or labelled
            if not (donors := self.donors(_pick(self.examples.by_class[label], rng), label)):
                continue
            donor = _pick(donors, rng)
            size, options = self._size(donor, rng) * (1 - 0.6 * need), []
            for ground in (_pick(grounds, rng) for _ in range(GROUNDS_COMPARED)):
                taken = [own.bounds for own in ground.defects if need < 0.75 or own.label != label]
                if site := find_site(donor, fitted(size, donor, ground.size), ground, taken, self.space, rng):
                    options.append((donor, ground, site))
            if options:
                yield min(options, key=lambda option: option[2].mismatch)
        raise UnpaintableError(self.examples.where, label)

    def surface_at(self, pixels: np.ndarray, site: Site) -> np.ndarray:
        return self.colour_space.to_unit(cut(pixels, window_around(site.bounds)))

    def _paint(self, label: str, onto: ImageSet | None, rng: np.random.Generator) -> Painted:
        plans, first = self.plans(label, onto, rng), None
        while first is None:
            donor, ground, site = next(plans)
            pixels = ground.pixels().copy()
            first = self._apply(donor, site, pixels, ground, rng)
        defects = [*ground.defects, first]
        # A part often has as many defects, of the same classes, as the example's part had.
        others = [own for own in donor.item.defects if own is not donor.defect][: MOST_PER_IMAGE - 1]
        for other in (self._donor(donor.item, own) for own in others if rng.random() < 0.6):
            size, taken = fitted(self._size(other, rng), other, ground.size), [own.bounds for own in defects]
            place = None if other.hides_others else find_site(other, size, ground, taken, self.space, rng)
            if place and place.mismatch < 2 * site.mismatch:
                defects += filter(None, [self._apply(other, place, pixels, ground, rng)])
        return donor.item, ground, pixels, defects

    def _size(self, donor: Donor, rng: np.random.Generator) -> np.ndarray:
        return draw_size(donor, self.settings["free_side"], rng) if self.settings["resizes"] else np.array(donor.size)

    def _apply(
        self, donor: Donor, site: Site, pixels: np.ndarray, ground: ImageItem, rng: np.random.Generator
    ) -> Defect | None:
        """Paint into `pixels` and return the label; or leave them alone, if the defect would be too faint."""
        window, surface = window_around(site.bounds), self.surface_at(pixels, site)
        patch = self.render(donor.flipped(site.flips), site.size, surface, rng)
        in_image, in_window = clipped(window, ground.size)
        mask = patch.mask[in_window]
        if not mask.any():
            return None
        needed = max(VISIBLE, VISIBLE_SHARE * donor.contrast * min(1, surface.mean() / (donor.surface.mean() + 1e-3)))
        change = ((patch.pixels - surface) * patch.opacity[..., None])[in_window]
        if self.learns:
            # A network tends to paint too gently, most of all early in its training.
            change *= max(1, 1.5 * needed / (np.abs(change[mask]).mean() + 1e-6))
        change = (surface[in_window] + change).clip(0, 1) - surface[in_window]
        if np.abs(change[mask]).mean() < needed:
            return None
        stored = self.colour_space.to_stored(surface[in_window] + change, ground.encoding)
        colours = 3 if stored.shape[2] >= 3 else 1
        np.copyto(pixels[in_image][..., :colours], stored[..., :colours], where=patch.opacity[in_window][..., None] > 0)
        found = Defect.from_mask(donor.defect.label, mask, in_image[1].start, in_image[0].start, painted=True)
        if found is None or self.examples.task == "masks":
            return found
        # The box is as loose as the example's was drawn, and still holds all that was painted.
        corners = (*np.minimum(found.box, site.bounds)[:2].tolist(), *np.maximum(found.box, site.bounds)[2:].tolist())
        return Defect(found.label, corners, painted=True)

    def _donor(self, item: ImageItem, defect: Defect) -> Donor:
        if defect not in self._donors:
            self._donors[defect] = Donor.of(item, defect, self.space)
        return self._donors[defect]

    def _outliers(self, clean: Sequence[ImageItem]) -> list[ImageItem]:
        return outliers(clean, [item for item in self.examples.items if item.present], self.space)

    @staticmethod
    def _clean(data: ImageSet) -> list[ImageItem]:
        return [item for item in data.items if item.label == data.good and not item.synthetic]

    @cached_property
    def _clean_grounds(self) -> list[ImageItem]:
        return [item for item in self._clean(self.examples) if item.name not in self.settings["suspects"]]

    @cached_property
    def _classes_mix(self) -> bool:
        """A binary mask can hold one class only, so masks mix only where the real ones do."""
        return self.examples.task == "boxes" or any(len(item.present) > 1 for item in self.examples.items)


def soft_patch(pixels: np.ndarray, mask: np.ndarray, size: Size, feather: float) -> Patch:
    """A patch that fades out over `feather` pixels inside its label, and reaches one pixel beyond it at most."""
    mask = within_box(mask, size)
    if not mask.any():
        return Patch(pixels, mask.astype(np.float32), mask)
    mask = solid(mask)
    opacity = np.minimum(1, depth(mask) / feather) if feather > 1 else mask.astype(np.float32)
    # Softening the edge must not fade a speck that is all edge.
    softened = cv2.GaussianBlur(opacity, (3, 3), 0.6)
    return Patch(pixels, np.maximum(softened, 0.85 * opacity), mask)


def _pick(options: Sequence[Picked], rng: np.random.Generator) -> Picked:
    return options[int(rng.integers(len(options)))]


def _finished(example: ImageItem, ground: ImageItem, pixels: np.ndarray, defects: list[Defect]) -> ImageItem:
    label = next(defect.label for defect in defects if defect.painted)
    content = codec.encode(pixels, ground.encoding)
    return ImageItem.labelled(
        defects, name=ground.name, content=content, label=label, group=example.group, sources=(example, ground)
    )
