"""Running the two networks on frames."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.core.arrays import Array, Singles
from analysis.io.video.frames import Frame
from analysis.learn.inference import open_network
from analysis.motility.detection.imaging import Contrast, flatten, patches
from analysis.motility.detection.peaks import STRIDE, find_heads

EMBEDDING_SIZE = 32
_PATCHES_AT_ONCE = 8  # keeps the network's buffers in the processor's cache


class PatchScores(NamedTuple):
    head: Singles  # logit
    fit: Singles  # logit of a head at the right size and polarity
    log_size: Singles
    embedding: NDArray[np.float16]
    mass: Singles  # mean contrast over a head's area and a little more


def _in_contrast(half: Frame, level: Contrast, contrast: float) -> Contrast:
    return np.asarray(cv2.addWeighted(half, 1 / contrast, level, -1 / contrast, 0, dtype=cv2.CV_32F))


def _is_mirrored(pose: int) -> bool:
    return pose % 8 >= 4


def _posed(pictures: Array, pose: int) -> Array:
    return np.rot90(pictures[:, ::-1] if _is_mirrored(pose) else pictures, pose, axes=(1, 2))


class Detector:
    def __init__(self, heatmap: Path, classifier: Path, patch_px: int) -> None:
        self._patch_px = patch_px
        self._bell = cv2.getGaussianKernel(patch_px, 4.0).ravel().astype(np.float32)
        self._heatmap = open_network(heatmap, 1)
        self._classifier = open_network(classifier, 1)

    def propose(self, frame: Frame, half: Frame, level: Contrast, contrast: float) -> Singles:
        """(x, y, logit) of what may be heads in a working frame; `level` is its half's background."""
        logits = self._heatmap(_in_contrast(half, level, contrast)[None, None])[0][0, 0]
        found: Singles = find_heads(logits, np.ascontiguousarray(frame), level)
        return found

    def posed_logits(
        self, half: Frame, level: Contrast, contrast: float, points: Array, pose: int
    ) -> Singles:
        """The heatmap's peaks at `points` in a turned frame. A still head's would otherwise never vary."""
        flat = np.pad(_in_contrast(half, level, contrast), [(0, -side % STRIDE) for side in half.shape])
        turned = np.rot90(self._heatmap(_posed(flat[None], pose)[None].copy())[0][0], -pose, axes=(1, 2))[0]
        logits = cv2.dilate(turned[::-1] if _is_mirrored(pose) else turned, np.ones((3, 3), np.uint8))
        columns, rows = np.clip(points // STRIDE, 0, np.array(logits.shape[::-1]) - 1).astype(int).T
        return np.asarray(logits[rows, columns], np.float32)

    def classify(
        self, frame: Frame, level: Contrast, contrast: float, points: Array, pose: int = 0
    ) -> PatchScores:
        """`pose` turns and mirrors the patches, so that the scores along a track err in different ways."""
        upright = patches(flatten(frame, level), points, self._patch_px)
        seen = np.multiply(_posed(upright, pose)[:, None], np.float32(1 / contrast), order="C")
        scores = np.empty((len(seen), 3), np.float32)
        embedding = np.empty((len(seen), EMBEDDING_SIZE), np.float16)
        for start in range(0, len(seen), _PATCHES_AT_ONCE):
            batch = slice(start, start + _PATCHES_AT_ONCE)
            scores[batch], embedding[batch] = self._classifier(seen[batch])
        return PatchScores(
            scores[:, 0], scores[:, 1], scores[:, 2], embedding, np.abs(seen[:, 0]) @ self._bell @ self._bell
        )
