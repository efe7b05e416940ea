import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dctn

from analysis.localization.classification.rules import RULES, rule_values
from analysis.localization.features.crops import CROP_PX, cut_crops
from analysis.localization.features.patterns import by_name, describe, perceptual_hash
from analysis.localization.labels import ATLAS
from analysis.localization.parameters import LocalizationParameters
from analysis.localization.segmentation.outlining import segment
from analysis.localization.synthetic.scenes import draw_field
from analysis.vision.regions import grow, resized_ids


def test_each_rule_ranks_its_own_drawn_pattern_high(model):
    names = [name for name in ATLAS if name not in ("negative", "mitotic_spindle")]
    scene = draw_field([[name] for name in names * 3], len(names), seed=0)
    _, cells = segment(scene.planes, model, LocalizationParameters(nucleus_diameter=42))
    features = by_name(describe(cut_crops(scene.planes, cells, 32)))
    drawn = np.array(names)[(cells.centres[:, 0] * len(names)).astype(int)]
    assert RULES.keys() == ATLAS.keys()
    for name in names:
        values = rule_values(features, name)
        assert np.median(values[drawn == name]) > np.quantile(values[drawn != name], 0.65), name


def test_the_perceptual_hash_follows_its_definition():
    image = np.random.default_rng(0).random((96, 96), np.float32)
    low = dctn(image.reshape(32, 3, 32, 3).mean((1, 3)), norm="ortho")[:8, :8]
    assert np.array_equal(perceptual_hash(image), low > np.median(low))


@given(st.integers(0, 2**32), st.integers(0, 50), st.integers(0, 70), st.sampled_from([1, 2, 256]))
def test_any_crop_has_finite_features(seed, nucleus, cell, levels):
    rng = np.random.default_rng(seed)
    crop = rng.integers(levels, size=(CROP_PX, CROP_PX, 5)).astype(np.uint8)
    radius = np.hypot(*(np.indices((CROP_PX, CROP_PX)) - rng.integers(CROP_PX, size=(2, 1, 1))))
    crop[..., 4] = np.where(radius < nucleus, 255, 128 * (radius < cell))
    assert np.isfinite(describe(crop[None])).all()


def test_seeds_meet_halfway_and_stop_at_walls():
    seeds, cost = np.zeros((3, 12), int), np.ones((3, 12))
    seeds[1, [0, 7]], cost[:, 9] = (1, 2), np.inf
    assert grow(seeds, cost)[1].tolist() == [1, 1, 1, 1, 2, 2, 2, 2, 2, 0, 0, 0]


def test_an_enlarged_mask_is_as_round_as_its_level():
    level = 8 - np.hypot(*(np.indices((24, 24)) - 11.5))
    large = resized_ids(3 * (level > 0), level, (240, 240))
    assert np.hypot(*(np.argwhere(large == 3) - 119.5).T).max() == pytest.approx(80, abs=1)
    assert (large == 3).sum() == pytest.approx(np.pi * 80**2, rel=0.01)
