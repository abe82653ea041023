import cv2
import numpy as np
import pytest
from samples import surface

from flawsmith.imaging.framing import Framing
from flawsmith.imaging.geometry import blur, resize
from flawsmith.imaging.sharpness import match_sharpness
from flawsmith.imaging.texture import restore_texture


def unit_surface(seed, size):
    return (surface(np.random.default_rng(seed), size)[..., None] / 255).astype(np.float32)


def laplacian(image):
    return cv2.Laplacian(image, cv2.CV_32F).std()


def test_a_soft_image_gets_the_sharpness_of_the_real_one():
    real, soft = unit_surface(0, (96, 96)), blur(unit_surface(1, (96, 96)), 0.5)
    assert laplacian(soft) < 0.7 * laplacian(real)
    assert laplacian(match_sharpness(soft, real, lambda x: x)) == pytest.approx(laplacian(real), rel=0.1)


@pytest.mark.parametrize("size", [(200, 200), (131, 517)])
def test_restored_texture_has_real_grain_and_keeps_the_picture(size):
    real, small = unit_surface(0, size), resize(unit_surface(1, size), (size[0] // 5, size[1] // 5))
    restored = restore_texture(small, real, np.random.default_rng(0))
    assert restored.shape == real.shape
    assert laplacian(restored) == pytest.approx(laplacian(real), rel=0.1)
    assert np.corrcoef(resize(restored, small.shape[:2]).ravel(), small.ravel())[0, 1] > 0.95


def test_a_part_in_a_fixture_flips_only_where_it_is_symmetric():
    images = [unit_surface(seed, (64, 64)) for seed in range(8)]
    assert Framing.of(images) == Framing(fixed=False, flips=(0, 1))
    for image in images:
        image[6:26, 12:52] += 0.5
    assert Framing.of(images) == Framing(fixed=True, flips=(1,))
