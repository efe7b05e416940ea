import numpy as np
import pytest

from analysis.io.mri.volume import Volume
from analysis.prostate.declaration import ANALYSIS
from analysis.prostate.model import GLAND_FILE, load_model
from analysis.prostate.segmentation.gland import Gland, dice_scores, imaged_field, segment


@pytest.mark.parametrize("kept", [60, 45, 40, 35])
def test_the_part_outside_the_image_is_estimated_from_its_faces(kept):
    ball = np.linalg.norm(np.indices((60, 60, 60)) - 29.5, axis=0) < 25
    gland = Gland(Volume(ball[:, :kept].astype(np.uint8), np.eye(4)), certainty=1)
    lost = 1 - ball[:, :kept].sum() / ball.sum()
    assert gland.cut_off(np.s_[:, :, :]) == pytest.approx(lost, abs=0.02)
    padded = Volume(np.pad(gland.zones.data, 9), np.eye(4))
    t2 = padded.holding(np.pad(np.random.default_rng(0).random(gland.zones.data.shape), 9))
    assert Gland(padded, certainty=1).cut_off(imaged_field(t2)) == pytest.approx(lost, abs=0.02)


def test_the_volumes_interval_widens_with_doubt_and_upwards_with_what_is_cut_off():
    zones = Volume(np.ones((10, 50, 100), np.uint8), np.eye(4))
    assert Gland(zones, 0.92).ml_interval(0) == pytest.approx((40.9, 61.1), abs=0.1)
    assert Gland(zones, 0.96).ml_interval(0.05) == pytest.approx((45.2, 58.2), abs=0.1)
    assert Gland(zones, 1).ml_interval(0) is None


def test_a_black_border_changes_no_voxel_of_the_outline(images):
    t2, network = images()["t2"], load_model(ANALYSIS.starter_model).network(GLAND_FILE)
    plain = segment(t2, network).zones.data
    bordered = segment(t2.holding(np.pad(t2.data, [(0, 0), (90, 0), (7, 30)])), network).zones.data
    assert dice_scores(plain, images()["zones"].data)["Gland"] > 0.9
    assert (bordered[:, 90:, 7:-30] == plain).all()
