"""Likeness of two images of one size, with values from 0 to 1."""

import cv2
import numpy as np

PSNR_OF_EQUALS = 100.0
WINDOW, SIGMA, K1, K2 = 11, 1.5, 0.01, 0.03


def psnr(first: np.ndarray, second: np.ndarray) -> float:
    error = np.mean(np.square(first - second), dtype=np.float64)
    return float(-10 * np.log10(max(error, 10 ** (-PSNR_OF_EQUALS / 10))))


def ssim(first: np.ndarray, second: np.ndarray) -> float:
    """Wang et al., with their Gaussian window and C3 = C2 / 2, averaged where the window fits."""

    def local(values: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(values, (WINDOW, WINDOW), SIGMA)

    x, y = first.astype(np.float64), second.astype(np.float64)
    mean_x, mean_y = local(x), local(y)
    product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
    luminance = (2 * product + K1**2) / (squares + K1**2)
    structure = (2 * (local(x * y) - product) + K2**2) / (local(x * x + y * y) - squares + K2**2)
    edge = min(WINDOW // 2, (min(x.shape[:2]) - 1) // 2)
    return float((luminance * structure)[edge : x.shape[0] - edge, edge : x.shape[1] - edge].mean())
