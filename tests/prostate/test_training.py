import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from analysis.core.errors import InputError
from analysis.io.nifti import write_nifti
from analysis.io.volume import Volume
from analysis.prostate.declaration import ANALYSIS
from analysis.prostate.networks import whole_gland_recipe
from analysis.prostate.phantom import Phantom
from analysis.prostate.scoring import Scorer
from analysis.prostate.validation import Examples, calibrate, folds_of
from analysis.run import pipeline


def planted(seed):
    """Odd seeds have a lesion, at a random place at the back of the gland."""
    x, z = np.random.default_rng(seed).uniform((-14, -5), (14, 5))
    return Phantom(seed, ((x, 10, z),) if seed % 2 else ())


def test_the_3d_network_learns_planted_lesions():
    grid = Volume(np.zeros(0), np.eye(4)[:, [2, 1, 0, 3]]).grid((0, 0, 0), (8, 32, 32), (4, 2, 2))
    tissues = np.array([planted(seed).tissues(grid)[0] for seed in range(48)])
    t2, adc, signal = tissues.transpose(1, 0, 2, 3, 4)
    volumes = np.stack([t2 / 250, adc / 1000, signal * np.exp(-0.0014 * adc) / 35], axis=1) - 1
    volumes += np.random.default_rng(0).normal(0, 0.2, volumes.shape)
    labels = np.arange(48) % 2
    network = whole_gland_recipe(epochs=23, width=4).fit(volumes[:28], labels[:28], "ArcFace")
    scores, embeddings = network.predict(volumes[28:])
    assert roc_auc_score(labels[28:], scores) > 0.9
    assert embeddings.shape == (20, 128)


def test_training_on_an_archive_gives_a_model_that_analyses(tmp_path, analyze):
    rows = ["Subject;Files;Outcome;Zones"]
    for seed in range(8):
        images, folder = planted(seed).images((1400,), pixel_mm=1.5), tmp_path / str(seed)
        folder.mkdir()
        for name, key in (("t2", "t2"), ("adc", "adc"), ("dwi", "b1400"), ("zones", "zones")):
            write_nifti(images[key], folder / f"{name}.nii")
        rows.append(f"man {seed};{seed};{'Yes' if seed % 2 else 'no'};")
    # With no lesion to find, these men need a marked place.
    rows = [f"{rows[0]};x;y;z", *(row + (";;;" if n % 2 else ";12;10;0") for n, row in enumerate(rows[1:]))]
    (tmp_path / "manifest.csv").write_text("\n".join(rows))
    settings = {
        "folds": 2,
        "repeats": 1,
        "lesion_epochs": 5,
        "resnet_epochs": 1,
        "resnet_width": 2,
        "cohort": "Phantoms",
    }
    card = pipeline.train(ANALYSIS, tmp_path / "manifest.csv", tmp_path / "model", settings)
    scores = {score.name: score for score in card.scores}
    assert scores["Lesion AUC: Loss chosen inside each fold"].value > 0.9
    assert scores["3D ResNet10 MAP@10: Sub-centre ArcFace"].chance > 0
    assert scores["Share of cancers missed at a threshold of 0.2"].value == 0
    run = analyze(tmp_path / "1", model=tmp_path / "model")
    assert run.values["probability"] > 0.5
    assert "Phantoms (8 studies, 4 with" in run.result.summary["probability"].note


def test_a_bad_manifest_row_is_named(tmp_path):
    (tmp_path / "manifest.csv").write_text("patient,files,significant\na,.,perhaps\n")
    with pytest.raises(InputError, match="Line 2: significant is 'perhaps'"):
        pipeline.train(ANALYSIS, tmp_path / "manifest.csv", tmp_path / "model")


def test_no_patient_is_on_both_sides_of_a_fold():
    random = np.random.default_rng(0)
    patients = random.integers(20, size=60)
    examples = Examples(np.zeros(60), patients % 2, patients % 2, patients, patients, np.ones(60, bool))
    folds = list(folds_of(examples, np.arange(60), 5, seed=1))
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(60))
    assert not any(set(patients[known]) & set(patients[held]) for known, held in folds)


def test_figures_and_calibration_match_known_values():
    random = np.random.default_rng(0)
    scores = random.normal(size=2000).round(1)
    labels = (random.random(2000) < 1 / (1 + np.exp(1 - 2 * scores))).astype(int)
    assert Scorer(labels, np.arange(2000) // 2).auc(scores[None]).value == pytest.approx(
        roc_auc_score(labels, scores)
    )
    curve = calibrate(scores, labels)
    assert (curve.slope, curve.intercept) == pytest.approx((2, -1), abs=0.2)
    scorer, probabilities = (
        Scorer(np.array([1, 1, 0, 0, 0]), np.arange(5)),
        np.array([[0.9, 0.1, 0.5, 0.1, 0.1]]),
    )
    assert [e.value for e in scorer.decisions(probabilities, 0.2).values()] == pytest.approx(
        [0.6, 0.5, 0.5, 0.5]
    )
    assert [e.value for e in scorer.biopsies(probabilities, 0.2).values()] == pytest.approx([0.6, 0.5])
