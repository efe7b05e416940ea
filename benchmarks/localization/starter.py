"""Rebuild the starter from the public data: `python -m benchmarks.localization.starter`.

The pattern networks first learn from drawn patterns alone. That model, which has seen no real label, is
where the starter and every benchmark of training start. Finished stages are kept in `.cache`.
"""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import cv2
import numpy as np
import torch

from analysis.core.cards import ModelCard, Score, TrainingData
from analysis.learn.folds import stratified_folds
from analysis.localization.classification.settings import Check, Settings
from analysis.localization.declaration import ANALYSIS
from analysis.localization.inputs.fields import Planes
from analysis.localization.labels import ATLAS, class_value
from analysis.localization.model import SEGMENTERS, Model
from analysis.localization.parameters import LocalizationParameters
from analysis.localization.segmentation.cells import Cells, find_cells
from analysis.localization.segmentation.field import segment
from analysis.localization.segmentation.nuclei import Nuclei
from analysis.localization.synthetic.patterns import Host, Painter, Random, blur
from analysis.localization.training import evaluate as scoring
from analysis.localization.training.cross_validation import Course
from analysis.localization.training.dataset import (
    Array,
    Batch,
    Examples,
    Image,
    as_targets,
    batch_of,
    gather,
)
from analysis.stats.intervals import wilson
from analysis.vision.regions import resized
from benchmarks.common import CACHE, print_table
from benchmarks.localization import data, segmenter
from benchmarks.localization.hosts import ATLAS_COUNTS, draw_patterns, real_hosts
from benchmarks.localization.outlines import nucleus_scores

STAGES = CACHE / "localization"
NUCLEUS_PX = 32
DRAWN_CELLS, DRAWN_EPOCHS = 16_000, 7
DRAWN_AGAIN = {"drawn": 4000, "blend": 2000, "widefield": 1000}  # for the second stage
EPOCHS, FOLDS = 2.5, 3
# The channels besides the protein, and how often each set is drawn.
REFERENCES = {
    ("nucleus", "tubules", "er"): 0.42,
    ("nucleus",): 0.3,
    ("nucleus", "tubules"): 0.1,
    ("nucleus", "er"): 0.03,
    (): 0.15,
}
# Of the second stage's batches.
SHARES = {"drawn": 0.24, "blend": 0.18, "widefield": 0.1, "cell": 0.24, "field": 0.18, "picture": 0.06}
NO_LICENCE = "The public copies state no licence; see the Human Protein Atlas's own terms"
DATA = [
    TrainingData(
        name="Human Protein Atlas: 591 cells, 52 fields and 47 textbook pictures",
        terms=NO_LICENCE,
        credit="The Human Protein Atlas and its annotators",
    ),
    TrainingData(
        name="Patterns drawn into those cells' reference channels", terms="As the cells", synthetic=True
    ),
    TrainingData(
        name="44 fields of U2OS and NIH 3T3 nuclei",
        terms="No licence stated; the authors ask to be cited",
        credit="Outlined by Coelho, Shariff and Murphy, ISBI 2009",
    ),
]


def segmenters() -> Model:
    folder = STAGES / "segmenters"
    folder.mkdir(parents=True, exist_ok=True)
    stain, protein = (folder / f"{name}.onnx" for name in SEGMENTERS.values())
    if not stain.exists():
        segmenter.train_on_stain(stain)
    if not protein.exists():
        segmenter.train_on_protein(protein, stain)
    Settings(labels=[]).save(folder)
    return Model(folder)


def drawn_model() -> Model:
    folder = STAGES / "drawn"
    if not (folder / "card.json").exists():
        with tempfile.TemporaryDirectory() as scratch:
            fit_drawn(gather(islice(drawn_cells(segmenters(), 0), DRAWN_CELLS), Path(scratch)), folder)
    return Model(folder)


def fit_drawn(examples: Examples, folder: Path) -> None:
    course = Course(examples, Settings(labels=list(ATLAS.values())), segmenters(), "none", DRAWN_EPOCHS)
    course.fit(np.arange(len(examples.images)), folder)
    about = "Has seen no real label."
    ModelCard(analysis=ANALYSIS.name, name="Drawn patterns", description=about, data=DATA[1:], split="").save(
        folder
    )


def drawn_cells(model: Model, seed: int, kind: str = "drawn") -> Iterator[Batch]:
    """Of the kind `drawn`, `widefield` or `blend`.

    A blend is drawn over the cell's real protein, so that a real look does not give the class away, and
    belongs to that cell's group. The other kinds do not use the real protein.
    """
    blended = kind == "blend"
    rng, hosts = np.random.default_rng(seed), list(real_hosts(model.network("nuclei")))
    hosts = [cell for cell in hosts if not blended or cell.pattern in ("cytosol", "nucleoplasm")]
    for number in range(2**31):
        cell, patterns = hosts[rng.integers(len(hosts))], draw_patterns(rng)
        painter = Painter(cell.host, rng)
        image = Image("", f"drawn {number}", tuple(patterns), kind, may_be_scored=False, is_certain=True)
        if kind == "widefield":
            if "plasma_membrane" in patterns or "negative" in patterns:
                continue  # so blurred, they look like the cytosol
            patterns = patterns[:1] if rng.random() < 0.6 else [str(rng.choice(["cytosol", "nucleoplasm"]))]
            image = replace(image, patterns=tuple(patterns))
            protein = _widefield(
                painter.paint(patterns, clean=True), cell.host, patterns[0] == "cytosol", rng
            )
        elif not blended:
            protein = painter.paint(patterns)
        elif patterns[0] in ("negative", "mitotic_spindle", cell.pattern):
            continue
        else:
            # A faint real pattern stands for unspecific staining.
            shows = rng.random() < 0.45
            protein = painter.paint(patterns[:1], clean=True) * painter.grain(0.5)
            protein += cell.protein * (rng.uniform(0.6, 1.2) if shows else rng.uniform(0.15, 0.45))
            image = replace(image, group=cell.sheet, patterns=(patterns[0], cell.pattern)[: 1 + shows])
        stains = {"nucleus": painter.dna, "tubules": painter.tubules, "er": cell.host.er}
        roles = list(REFERENCES)[rng.choice(len(REFERENCES), p=list(REFERENCES.values()))]
        planes = {"protein": protein} | {role: stains[role] for role in roles}
        if rng.random() < (0.6 if kind == "widefield" else 0.15):  # a lower magnification
            scale = rng.uniform(0.25, 0.6)
            planes = {
                role: resized(p, tuple(round(scale * n) for n in p.shape)) for role, p in planes.items()
            }
        cells = find_cells(planes, cell.nuclei if roles else _misplaced(cell.nuclei, rng))
        if kind != "drawn" and rng.random() < 0.4:
            cells = _crowded(cells, rng)
        yield batch_of(image, planes, cells, {0: "1"}, NUCLEUS_PX)


def _widefield(light: Array, host: Host, fills_the_cell: bool, rng: Random) -> Array:
    """Without a pinhole, light from above and below adds to the plane in focus, over the nucleus too."""
    over_nucleus = light[host.body & ~host.nucleus].mean() * rng.uniform(0, 0.8) * fills_the_cell
    light = light + np.float32(over_nucleus) * host.nuclear
    haze = rng.uniform(0.1, 0.6)
    return (1 - haze) * blur(light, rng.uniform(0.6, 3)) + haze * blur(light, rng.uniform(4, 10))


def _crowded(cells: Cells, rng: Random) -> Cells:
    """Neighbours leave the cell only what lies near its nucleus."""
    reach = resized(rng.uniform(0.1, 0.4, (4, 4)) * rng.uniform(0.8, 2.5), cells.ids.shape)
    return replace(cells, ids=cells.ids * (cells.beyond < reach))


def _misplaced(nuclei: Nuclei, rng: Random) -> Nuclei:
    """As when the nucleus is estimated from the protein."""
    rows, columns = nuclei.ids.shape
    move: Array = cv2.getRotationMatrix2D((columns / 2, rows / 2), rng.normal(0, 10), rng.lognormal(0, 0.06))
    move[:, 2] += rng.normal(0, 1, 2)
    inside: Array = cv2.warpAffine(
        np.where(nuclei.ids > 0, np.float32(1), -1), move, (columns, rows), borderValue=-1
    )
    return Nuclei((inside > 0).astype(np.int32), inside, 1, nuclei.diameter) if inside.max() > 0 else nuclei


def cells_of(
    image: Image, planes: Planes, model: Model, single: bool = False, nucleus_px: int = NUCLEUS_PX
) -> Batch:
    cells = segment(planes, model, LocalizationParameters(single_cells=single))
    whole = np.flatnonzero(~cells.nucleus_cut).tolist() or range(cells.nuclei.count)
    return batch_of(image, planes, cells, {index: str(index + 1) for index in whole}, nucleus_px)


def real_cells(model: Model) -> Iterator[Batch]:
    """Each image's `sample` is its kind. It comes again with fewer channels, under a name that says so."""
    sources: Iterable[tuple[str, data.LabelledField]] = chain(
        (
            (
                "cell",
                data.LabelledField(row["file"], row["sheet"], (class_value(str(row["label19"])),), planes),
            )
            for row, planes in data.atlas_cells()
        ),
        (("field", field) for field in data.atlas_fields()),
        (("picture", picture) for picture in data.textbook_pictures()),
    )
    for kind, (_, group, patterns, planes) in sources:
        image = Image("as it came", group, patterns, kind)
        yield cells_of(image, planes, model, kind == "cell")
        if len(planes) == 4:
            two = {role: planes[role] for role in ("nucleus", "protein")}
            yield cells_of(replace(image, name="two channels"), two, model, kind == "cell")


def weighted(examples: Examples) -> Examples:
    """Each kind gets its share of the batches; a group of fields, and a picture, count once."""
    cells = Counter(examples.images[owner].group for owner in examples.owners)
    weights = np.array(
        [1 if one.sample in ("cell", "blend") else 1 / cells[one.group] for one in examples.images]
    )
    kinds = np.array([one.sample for one in examples.images])
    for kind, share in SHARES.items():
        weights[kinds == kind] *= share / weights[examples.owners][kinds[examples.owners] == kind].sum()
    return replace(
        examples, images=[replace(one, weight=w) for one, w in zip(examples.images, weights, strict=True)]
    )


def cross_validated(course: Course, scratch: Path) -> Array:
    """Each real image's probabilities, from a model that saw nothing of its group."""
    images, probabilities = course.examples.images, np.full(course.image_targets.shape, np.nan)
    real = np.flatnonzero([image.may_be_scored for image in images])
    groups = [images[index].group for index in real]
    fold_of = dict(zip(groups, stratified_folds(course.image_targets[real], groups, FOLDS), strict=True))
    folds = np.array([fold_of.get(image.group, -1) for image in images])
    for fold in range(FOLDS):
        course.fit(np.flatnonzero(folds != fold), scratch)
        held = real[folds[real] == fold]
        probabilities[held] = course.score(Model(scratch), held)
    return probabilities


def scores_of(course: Course, probabilities: Array) -> list[Score]:
    scores = []
    for what, kind, name, roles in (
        ("Atlas cells", "cell", "as it came", ""),
        ("Atlas cells", "cell", "two channels", ", nucleus and protein only"),
    ):
        rows, groups = _chosen(course, (kind,), name)
        on = f"{len(rows)} {what} of 5 classes{roles}; optimistic, as one image's cells can be in two folds"
        scores.append(scoring.precision_score(probabilities[rows], course.image_targets[rows], groups, on))
    for what, kind, every in (
        ("fields", "field", data.atlas_fields()),
        ("textbook pictures", "picture", data.textbook_pictures()),
    ):
        rows, groups = _chosen(course, (kind,))
        # An image in which no cell was found is a miss.
        empty = {one.group: one.patterns for one in every if one.group not in groups}
        targets = np.vstack([course.image_targets[rows], as_targets(empty.values(), list(ATLAS))])
        member = np.unique([*groups, *empty], return_inverse=True)[1]
        own = np.pad(scoring.top_three_hits(probabilities[rows], targets[: len(rows)]), (0, len(empty)))
        guessed = scoring.top_three_hits(np.tile(ATLAS_COUNTS, (len(targets), 1)), targets)
        hits, guesses = (np.bincount(member, one) / np.bincount(member) for one in (own, guessed))
        scores.append(
            Score(
                name="A true class in the top three",
                value=hits.mean(),
                interval=wilson(hits.sum(), len(hits)),
                chance=guesses.mean(),
                measured_on=f"{len(targets)} real {what} of {len(hits)} groups; chance is the "
                "Atlas's three commonest",
            )
        )
    return scores


def checks_of(course: Course, probabilities: Array) -> dict[str, Check]:
    """On whole images; or, for a class that has them and does not pass there, on the cut-out cells."""
    checks = {}
    for index, name in enumerate(ATLAS):
        on_images, on_cells = (
            scoring.check_class(probabilities[rows, index], course.image_targets[rows, index], groups, what)
            for what, kinds in (("images", ("field", "picture")), ("cut-out cells", ("cell",)))
            for rows, groups in [_chosen(course, kinds)]
        )
        checks[name] = on_cells if on_cells.passed and not on_images.passed else on_images
    return checks


def _chosen(course: Course, kinds: tuple[str, ...], name: str = "as it came") -> tuple[Array, list[str]]:
    images = course.examples.images
    rows = np.flatnonzero([image.sample in kinds and image.name == name for image in images])
    return rows, [images[row].group for row in rows]


def starter_course(batches: Iterable[Batch], scratch: Path) -> Course:
    examples = weighted(gather(batches, scratch))
    settings = Settings(
        labels=list(ATLAS.values()),
        channel_sets=examples.channel_sets,
        trained_on="591 cells and about 100 images of the Human Protein Atlas, and drawn patterns",
    )
    return Course(examples, settings, drawn_model(), "none", EPOCHS)


def write_starter(course: Course, probabilities: Array, out: Path) -> None:
    shutil.rmtree(out, ignore_errors=True)
    checks = course.settings.checks = checks_of(course, probabilities)
    course.fit(np.arange(len(course.examples.images)), out)
    card = ModelCard(
        analysis=ANALYSIS.name,
        name="Localization starter",
        description="Outlines nuclei and cells, and gives each cell probabilities for the 19 Atlas classes. "
        "It learned from few real images and many drawn ones, so train on your own before you rely on it.",
        data=DATA,
        split=f"Patterns: {FOLDS} folds by antibody, image or sheet, and then a fit to all. "
        "Nuclei: every third field is held back.",
        scores=[*scores_of(course, probabilities), *nucleus_scores(Model(out))],
        limits=[
            "The real images are confocal pictures of cultured human cells. Other samples are unchecked.",
            "Most of the real fields have no nuclear stain, so their nuclei were estimated from the protein.",
            "Textbook pictures are clearer than everyday fields, and make the checks optimistic.",
            *scoring.check_sentences([label.title for label in ATLAS.values()], list(checks.values())),
        ],
    )
    card.save(out)
    rows = [
        (s.name, s.value, "{:.3f} to {:.3f}".format(*s.interval or ()), s.chance, s.measured_on)
        for s in card.scores
    ]
    print_table("The starter", ("Score", "Value", "95%", "Chance", "On"), rows)


def main() -> None:
    torch.set_num_threads(1)
    base = drawn_model()
    with tempfile.TemporaryDirectory() as scratch:
        drawn = (
            islice(drawn_cells(base, seed, kind), count)
            for seed, (kind, count) in enumerate(DRAWN_AGAIN.items())
        )
        batches = chain(*drawn, real_cells(base))
        course = starter_course(batches, Path(scratch))
        write_starter(course, cross_validated(course, Path(scratch) / "fold"), ANALYSIS.starter_model)


if __name__ == "__main__":
    main()
