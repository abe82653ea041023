"""Scores of a segmenter, from histograms of its logits."""

from dataclasses import dataclass

import numpy as np

from flawsmith.metrics.evidence import Evidence, class_mean, ratio

BINS, LOGIT_RANGE = 240, 12.0


def score_bins(logits: np.ndarray) -> np.ndarray:
    """The upper half of the bins is where the segmenter says "defect"."""
    return ((logits / LOGIT_RANGE + 1) * (BINS / 2)).clip(0, BINS - 1).astype(np.intp)


@dataclass(frozen=True)
class Segmented(Evidence):
    """`counts` is (items, classes, clean or defect, bins): the number of pixels."""

    counts: np.ndarray

    def per_class(self, weights: np.ndarray) -> np.ndarray:
        clean, defect = self._summed(weights)[..., ::-1]
        precision = np.nan_to_num(ratio(defect.cumsum(-1), (clean + defect).cumsum(-1)))
        return ratio((precision * defect).sum(-1), defect.sum(-1))

    def second_scores(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        clean, defect = self._summed(weights)
        present = defect.sum(-1)
        overlap = ratio(defect[..., BINS // 2 :].sum(-1), (present + clean[..., BINS // 2 :].sum(-1)) * (present > 0))
        rejected, faulty = self.counts[..., BINS // 2 :].any((1, 2, 3)), self.counts[:, :, 1].any((1, 2))
        return {
            "IoU": class_mean(overlap),
            "defective parts caught (the rest are missed)": ratio(weights @ (rejected & faulty), weights @ faulty),
            "clean parts passed (the rest are falsely rejected)": ratio(
                weights @ ~(rejected | faulty), weights @ ~faulty
            ),
        }

    def _summed(self, weights: np.ndarray) -> np.ndarray:
        """(clean or defect, draws, classes, bins)."""
        return np.moveaxis(np.tensordot(weights, self.counts, 1), 2, 0)
