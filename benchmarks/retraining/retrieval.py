"""How often the ten findings that search gives, from other subjects, share the query's true label."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from analysis.core.arrays import Array
from analysis.core.registry import get_analysis
from analysis.learn.comparing import paired
from analysis.learn.head import embed
from analysis.learn.retrieval import Cases, retrieval_scores
from analysis.motility.labels import GRADES
from benchmarks.histology.data import Row, brca_rows
from benchmarks.publishing import publish_table
from benchmarks.retraining import inputs
from benchmarks.retraining.nuclei import typed_nuclei
from benchmarks.retraining.released import released_starter
from benchmarks.retraining.samples import Sample, analysed, prepared
from tests.support import motility

# Speed in body lengths a second, and turning in radians a second.
SCRIPT = {"rest": (0, 0), "slow": (0.8, 0), "cruise": (2, 0), "turn": (2, 2.5), "dart": (6, 0)}
SCRIPTED_FPS, SCRIPTED_BODY_PX, SCRIPTED_ANIMALS = 30, 30, 6


class Labelled(NamedTuple):
    subject: str
    features: Array
    labels: Array


def _motility(model: Path) -> Iterator[Labelled]:
    """A track's true grade is that of the hand-drawn track that it lies on."""
    analysis = get_analysis("motility")
    for donor, video in zip(motility.DONORS, inputs.visem_videos(), strict=True):
        found, truth = analysed(analysis, video, model), motility.visem_truth(donor)
        drawn = analysed(analysis, inputs.visem_table(donor), analysis.starter_model).listed
        grades = {
            int(key.rpartition(":")[2]): grade for key, grade in drawn.select("key", "label").iter_rows()
        }
        labels = []
        for frame, *place in found.listed.select("frame", "x", "y").iter_rows():
            near = truth[
                (truth[:, 0] == frame) & (np.linalg.norm(truth[:, 2:] - place, axis=1) <= motility.MATCH_PX)
            ]
            is_known = len(near) == 1 and frame in motility.SCORED_FRAMES
            labels.append(grades.get(int(near[0, 1]), "") if is_known else "")
        known = np.isin(labels, GRADES)
        yield Labelled(video.subject, found.features[known], np.array(labels)[known])


def held_back_brca_rows() -> list[Row]:
    return [row for row in brca_rows() if row["split"] == "test"]


def _histology(model: Path) -> Iterator[Labelled]:
    nuclei = typed_nuclei(held_back_brca_rows, model)
    for subject in np.unique(nuclei.subjects):
        own = nuclei[nuclei.subjects == subject]
        yield Labelled(subject, own.features, own.labels)


def _localization(model: Path) -> Iterator[Labelled]:
    for pattern, specimens in inputs.hep2_specimens(3).items():
        for specimen in specimens:
            features = analysed(get_analysis("localization"), specimen, model).features
            yield Labelled(specimen.subject, features, np.full(len(features), pattern))


def _behavior(model: Path) -> Iterator[Labelled]:
    """No public set has labelled bouts. A bout's label is what its script said in its first frames."""
    for seed in range(SCRIPTED_ANIMALS):
        random, path = np.random.default_rng(seed), prepared("scripted") / f"{seed}.csv"
        acts = random.choice(list(SCRIPT), 60, p=(0.2, 0.2, 0.35, 0.15, 0.1))
        lengths = random.integers(20, 50, len(acts))
        paces = np.array([SCRIPT[act] for act in acts]) * random.lognormal(0, 0.2, (len(acts), 2))
        speed, turning = np.repeat(paces * random.uniform(0.7, 1.4), lengths, axis=0).T / SCRIPTED_FPS
        heading = np.cumsum(turning + random.normal(0, 0.03, len(turning)))
        x, y = np.cumsum(
            SCRIPTED_BODY_PX * speed * [np.cos(heading), np.sin(heading)], axis=1
        ) + random.normal(0, 0.3, (2, len(speed)))
        pl.DataFrame({"animal": 1, "frame": np.arange(len(x)), "x": x, "y": y}).write_csv(path)
        sample = Sample(f"scripted-{seed}", [path], {"fps": SCRIPTED_FPS, "body_length": SCRIPTED_BODY_PX})
        found = analysed(get_analysis("behavior"), sample, model)
        yield Labelled(
            sample.subject, found.features, np.repeat(acts, lengths)[found.listed["frame"].to_numpy() + 5]
        )


SETS: dict[str, tuple[str, Callable[[Path], Iterator[Labelled]]]] = {
    "motility": ("Grades of VISEM's hand-drawn tracks; the detectors trained on these donors", _motility),
    "histology": ("Types of BRCA-M2C's held-back cases", _histology),
    "localization": ("HEp-2 patterns, which neither starter knows", _localization),
    "behavior": ("Synthetic scripted bouts", _behavior),
}


def precision(subjects: list[Labelled]) -> tuple[str, str, float]:
    """With its interval; then how much was scored, and chance."""
    owners = np.repeat([one.subject for one in subjects], [len(one.labels) for one in subjects])
    features, labels = (np.concatenate(column) for column in list(zip(*subjects, strict=True))[1:])
    cases = Cases(embed(features, None), labels, owners)
    scores, chances = (own["P@10"] for own in retrieval_scores(cases, cases))
    score = paired("", [scores, chances], owners, 0, "").candidate
    assert score.interval
    low, high = score.interval
    return (
        f"{score.value:.2f} ({low:.2f} to {high:.2f})",
        f"{len(labels):,} of {len(subjects)}",
        chances.mean(),
    )


def main() -> None:
    rows = []
    for name, (title, labelled) in SETS.items():
        analysis = get_analysis(name)
        ours, scored, chance = precision(list(labelled(analysis.starter_model)))
        released = precision(list(labelled(released_starter(name))))[0]
        rows.append([analysis.title, title, scored, ours, released, f"{chance:.2f}"])
    header = ["Analysis", "True labels", "Findings of subjects", "P@10", "First release's starter", "Chance"]
    publish_table("learning/retrieval", header, rows)
