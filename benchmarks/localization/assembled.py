"""The whole job as a lab would assemble it: a watershed, cp_measure, a ResNet-18 and scikit-learn."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import tifffile
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from scipy import ndimage
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn

from analysis.core.arrays import Array
from analysis.core.cards import Score
from analysis.learn.blocks import BasicBlock
from analysis.learn.fitting import export_onnx
from analysis.learn.inference import Network, open_network
from analysis.localization.classification.ensemble import predict
from analysis.localization.features.crops import CROP_PX, cut_crops
from analysis.localization.features.patterns import describe
from analysis.localization.labels import ATLAS
from analysis.localization.parameters import LocalizationParameters
from analysis.localization.segmentation.outlining import segment
from analysis.localization.training.dataset import as_targets
from analysis.localization.training.evaluate import precision_score
from analysis.vision.regions import resized
from benchmarks.localization import peers, stages

COVERSLIP, MEASURES, WITH_NETWORK = "Coverslip", "cp_measure", "cp_measure and ResNet-18"
EMBEDDING_SIZE, CROPS_AT_ONCE = 512, 16

Classifier = Callable[[Array], Array]


def resnet18(folder: Path) -> Network:
    """With ImageNet's weights, under the same runtime as Coverslip's networks. Gives the embedding."""
    layers: dict[str, nn.Module] = {"conv1": nn.Conv2d(3, 64, 7, 2, 3, bias=False), "bn1": nn.BatchNorm2d(64)}
    layers |= {"relu": nn.ReLU(), "pool": nn.MaxPool2d(3, 2, 1)}
    for number, width in enumerate((64, 128, 256, 512), 1):
        layers[f"layer{number}"] = nn.Sequential(
            BasicBlock(max(64, width // 2), width), BasicBlock(width, width)
        )
    weights = load_file(hf_hub_download(stages.IMAGENET, "model.safetensors"))
    nn.ModuleDict(layers).load_state_dict({key: one for key, one in weights.items() if key[:3] != "fc."})
    network = nn.Sequential(*layers.values(), nn.AdaptiveAvgPool2d(1), nn.Flatten()).eval()
    axes = {name: {0: "cells"} for name in ("input", "embedding")}
    export_onnx(network, torch.zeros(1, 3, CROP_PX, CROP_PX), folder / "resnet.onnx", ["embedding"], axes)
    return open_network(folder / "resnet.onnx", 1)


def measurements(dna: Array, protein: Array, nuclei: Array, cells: Array) -> Array:
    """(cells, n): CellProfiler's, of the kinds that Coverslip takes. The planes run from 0 to 1."""
    from cp_measure.bulk import get_core_measurements, get_correlation_measurements

    single, paired = get_core_measurements(), get_correlation_measurements()
    kinds = ("sizeshape", "intensity", "texture")
    found = [single[kind](mask, protein) for mask in (nuclei, cells) for kind in kinds]
    found.append(single["radial_distribution"](cells, protein))
    found += [paired[kind](protein, dna, cells) for kind in ("pearson", "manders_fold")]
    columns = [one for part in found for one in part.values()]
    return np.asarray(np.nan_to_num(np.column_stack(columns), posinf=0, neginf=0))


def embeddings(protein: Array, nuclei: Array, cells: Array, diameter: float, network: Network) -> Array:
    """Of each cell's protein, cut out at the size and scale of Coverslip's crops."""
    half = round(CROP_PX / 2 * diameter / stages.NUCLEUS_PX)
    padded, ids, crops = np.pad(protein, half), np.pad(cells, half), []
    for number, centre in enumerate(
        ndimage.center_of_mass(nuclei > 0, nuclei, range(1, nuclei.max() + 1)), 1
    ):
        box = tuple(slice(round(at), round(at) + 2 * half) for at in centre)
        crop = resized(padded[box] * (ids[box] == number), (CROP_PX, CROP_PX))
        crops.append([(crop / max(crop.max(), 1e-9) - 0.45) / 0.225] * 3)
    batches = np.array_split(np.array(crops, np.float32), -(-len(crops) // CROPS_AT_ONCE))
    return np.concatenate([network(batch)[0] for batch in batches])


def plate(
    files: Sequence[Path], diameter: float, call: Classifier, network: Network | None, out: Path
) -> None:
    """From files, which alternate DNA and protein, to masks and a table of every cell with its call."""
    tables = []
    for pair in zip(files[::2], files[1::2], strict=True):
        dna, protein = (tifffile.imread(path) / 65535 for path in pair)
        nuclei = peers.watershed_nuclei(dna, diameter)
        cells = peers.watershed_cells(protein, nuclei, diameter)
        measured = features = measurements(dna, protein, nuclei, cells)
        if network:
            features = np.hstack([measured, embeddings(protein, nuclei, cells, diameter, network)])
        tables.append(np.hstack([call(features), measured]))
        tifffile.imwrite(out / pair[0].name, np.array([nuclei, cells], np.uint16), compression="zlib")
    pl.DataFrame(np.concatenate(tables), orient="row").write_csv(out / "cells.csv")


def trained_and_scored(network: Network) -> tuple[dict[str, Classifier], dict[str, Score]]:
    """The peers' classifiers, and each program's score on the fields and pictures, by the starter's folds.

    The peers are given Coverslip's outlines here, since most of these fields have no nuclear stain.
    """
    fold_of, models = stages.fold_of_groups(), [stages.Build().model(fold) for fold in range(stages.FOLDS)]
    images, parts, own = [], [], []
    for kind, field in stages.labelled():
        model = models[fold_of[field.group]]
        planes, cells = segment(field.planes, model, LocalizationParameters(single_cells=kind == "cell"))
        if not cells.nuclei.count:
            continue
        shape = tuple(round(side * stages.NUCLEUS_PX / cells.nuclei.diameter) for side in cells.ids.shape)
        protein = np.clip(resized(planes["protein"], shape) / planes["protein"].max(), 0, 1)
        dna = (
            resized(planes["nucleus"], shape).clip(0) / planes["nucleus"].max()
            if "nucleus" in planes
            else protein
        )
        masks, whole = cells.masks(shape), ~cells.nucleus_cut | cells.nucleus_cut.all()
        described = (
            measurements(dna, protein, *masks),
            embeddings(protein, *masks, stages.NUCLEUS_PX, network),
        )
        images.append((kind, field.group, field.patterns))
        parts.append(np.hstack(described)[whole])
        if kind != "cell":
            crops = cut_crops(planes, cells, stages.NUCLEUS_PX)
            found = predict(model, crops, describe(crops), cells.diameter_in(planes["protein"].shape))
            own.append(found.probabilities[whole].mean(axis=0))
    kinds, groups, patterns = zip(*images, strict=True)
    targets, folds = as_targets(patterns, list(ATLAS)), np.array([fold_of[group] for group in groups])
    scored, owners = (
        np.flatnonzero(np.not_equal(kinds, "cell")),
        np.repeat(range(len(parts)), list(map(len, parts))),
    )
    classifiers, means = {}, {COVERSLIP: np.array(own)}
    for name, columns in ((MEASURES, np.s_[:-EMBEDDING_SIZE]), (WITH_NETWORK, np.s_[:])):
        features = np.concatenate(parts)[:, columns]
        fits = [
            _fitted(features[rows], targets[owners][rows])
            for rows in (folds[owners] != fold for fold in range(stages.FOLDS))
        ]
        means[name] = np.array(
            [fits[folds[image]](features[owners == image]).mean(axis=0) for image in scored]
        )
        classifiers[name] = fits[0]
    on = [groups[image] for image in scored]
    return classifiers, {name: precision_score(one, targets[scored], on, "") for name, one in means.items()}


def _fitted(features: Array, targets: Array) -> Classifier:
    regressions = OneVsRestClassifier(LogisticRegression(C=0.01, max_iter=300))
    pipeline: Any = make_pipeline(StandardScaler(), regressions).fit(features, targets)
    return lambda rows: pipeline.predict_proba(rows)
