"""What a detector is taught, where a reviewer excluded one finding and added one that was missed."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import polars as pl
import pytest
from scipy.spatial import KDTree

from analysis.core.archived import DETAILS_FILE, FILES_FOLDER, TABLE_FILE, SampleDetails
from analysis.core.findings import FINDINGS_FILE, Correction, Place
from analysis.core.inputs import InputFile
from analysis.core.progress import no_progress
from analysis.core.registry import get_analysis
from analysis.learn import examples
from analysis.run import archive_training
from analysis.run.pipeline import analyze
from tests.support.lab import write_sample

pytest.importorskip("torch")


class Taught(Exception):
    """Carries what training was about to be given."""


@pytest.fixture
def taught(tmp_path, monkeypatch):
    def run(name, fitting, missed=None):
        """Gives the arguments of `fitting`, and the places of the excluded, the added and a plain finding."""
        analysis, folder = get_analysis(name), tmp_path / "samples" / "0"
        values = write_sample(name, folder / FILES_FOLDER, 1)
        analyze(analysis, [folder / FILES_FOLDER], tmp_path / "result", values, root=folder / FILES_FOLDER)
        findings = pl.read_parquet(tmp_path / "result" / FINDINGS_FILE)
        findings.write_parquet(folder / TABLE_FILE)
        false, plain, *_ = findings.sort("confidence", descending=True).to_dicts()
        place = Place(**plain | (missed(findings) if missed else {}))
        corrections = [
            Correction(key=false["key"], label=false["label"], excluded=True),
            Correction(key="added", label=analysis.labels[0].value, place=place),
        ]
        flags = {
            "reviewed": ["added"],
            "kept": [],
            "dropped": [],
            "may_be_held_back": False,
            "is_approved": False,
        }
        details = SampleDetails(
            id="s", parameters=values, subject="S", outcome="", corrections=corrections, **flags
        )
        (folder / DETAILS_FILE).write_text(details.model_dump_json())

        def stop(*arguments, **named):
            arguments = [
                replace(one, path=shutil.copytree(one.path.parent, tmp_path / "kept") / one.path.name)
                if isinstance(one, InputFile)
                else one
                for one in arguments
            ]
            raise Taught(*arguments)

        monkeypatch.setattr(analysis.archive_training, fitting, stop)
        monkeypatch.setattr(examples, "MIN_SUBJECTS", 1)
        monkeypatch.setattr(examples, "MIN_HELD_BACK_SUBJECTS", 0)
        with pytest.raises(Taught) as given:
            archive_training.train(
                analysis, folder.parent, tmp_path / "model", {}, analysis.starter_model, 1, "", no_progress
            )
        return given.value.args, Place(**false), place, Place(**plain)

    return run


def emptiest(findings):
    grid = np.mgrid[20 : findings["x"].max(), 20 : findings["y"].max()].reshape(2, -1).T
    x, y = grid[KDTree(findings.select("x", "y").to_numpy()).query(grid)[0].argmax()]
    return {"x": x, "y": y}


def test_histology_is_taught_a_mask_with_the_added_nucleus_and_without_the_excluded(taught):
    (manifest, *_), *places = taught("histology", "train", emptiest)
    [row] = pl.read_csv(manifest.path).to_dicts()
    mask = cv2.imread(manifest.path.with_name(row["outlines"]), cv2.IMREAD_UNCHANGED)
    false, added, plain = (mask[round(place.y), round(place.x)] for place in places)
    assert false == 0 and plain > 0 and row["complete"] == "yes"
    assert pl.read_csv(manifest.path.with_name(row["points"])).filter(id=added)["label"].to_list() == [
        "epithelial"
    ]


def test_localization_is_taught_the_added_nucleus_and_not_the_excluded(taught, monkeypatch):
    monkeypatch.setattr(get_analysis("localization").archive_training, "scene_of", lambda stain, mask: mask)
    ([mask], *_), *places = taught("localization", "refit_segmenter", emptiest)
    false, added, plain = (mask[round(place.y), round(place.x)] for place in places)
    assert false == 0 and 0 < plain < added == mask.max() == len(np.unique(mask)) - 1


def test_motility_is_taught_an_added_cell_along_its_path_and_not_the_excluded(taught):
    def swimmer(findings):
        return findings.filter(label="b").sort("confidence").row(0, named=True)

    ([entry], *_), false, added, _ = taught("motility", "train_on", swimmer)
    heads = entry.heads

    def at(place):
        return heads[(heads[:, 0] == place.frame) & (np.hypot(*(heads[:, 2:] - (place.x, place.y)).T) < 5), 1]

    # The machine has this swimmer too, so its track says where the added one should have gone.
    machines, followed = (heads[heads[:, 1] == track] for track in at(added))
    shared = np.intersect1d(machines[:, 0], followed[:, 0], return_indices=True)[1:]
    assert len(at(false)) == 0 and len(shared[0]) > 50
    assert np.abs(machines[shared[0], 2:] - followed[shared[1], 2:]).max() < 4
