"""The public prostate data."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from analysis.core.inputs import InputFile, gather_inputs
from analysis.io.mri.nifti import read_nifti
from analysis.io.mri.volume import Array, Volume
from analysis.prostate.inputs.reading import read_study
from analysis.prostate.inputs.study import TITLES, Study
from analysis.prostate.parameters import ProstateParameters
from benchmarks.common import data_folder


def folder() -> Path:
    return data_folder() / "prostate"


def volume(path: Path) -> Volume:
    return read_nifti(InputFile(path, path.name))[0]


def zone_cases() -> dict[str, tuple[Path, Path]]:
    """The T2 and the experts' zones, for each case in which they drew both zones."""
    table = pl.read_csv(folder() / "zones/patients.csv").filter(pl.col("peripheral_ml") > 0)
    files = folder() / "zones/nci_isbi"
    return {p: (files / f"{p}_t2.nii.gz", files / f"{p}_zones.nii.gz") for p in sorted(table["patient"])}


def studies(*sets: str) -> dict[str, list[Path]]:
    """Each patient's input files, from the last of the sets that has them."""
    found = {}
    for name in sets:
        for path in sorted((folder() / name).glob("*.zip" if name == "dicom" else "*_t2.nii.gz")):
            patient = path.name[:14]
            sequences = [path.with_name(f"{patient}_{role}.nii.gz") for role in TITLES]
            found[patient] = [path] if name == "dicom" else sequences
    return found


def study_of(paths: list[Path]) -> Study:
    with tempfile.TemporaryDirectory() as scratch:
        return read_study(gather_inputs(paths, Path(scratch)), ProstateParameters())


def outcomes() -> dict[str, int]:
    return dict(pl.read_csv(folder() / "patients.csv").select("patient", "significant").iter_rows())


def equalised_patches() -> dict[str, Array]:
    with np.load(folder() / "lesion_patches.npz") as stored:
        return dict(stored)


@cache
def restored_patches() -> dict[str, Array]:
    """The published patches hold each voxel's quantile in its volume. Turn those back into intensities.

    The way back is the median of the whole studies' quantile curves, which uses no label. Diffusion
    images are zero in half the volume or more, a share that each patch's least value gives away.
    """
    quantiles = np.linspace(0, 1, 1001)[:-1]
    curves: dict[str, list[Array]] = {role: [] for role in TITLES}
    for patient, paths in studies("nifti_native", "dicom").items():
        study, gland = study_of(paths), volume(paths[0].with_name(f"{patient}_gland.nii.gz"))
        for role in TITLES:
            image = getattr(study, role)
            unit = 1000 if role == "adc" else np.median(image.data[gland.onto(image, nearest=True).data > 0])
            if role != "t2":
                curves[role].append(np.quantile(image.data[image.data > 0], quantiles) / unit)
            elif study.t2_stack:  # the other T2 volumes were cropped
                curves[role].append(np.quantile(image.data, quantiles) / unit)
    stored = equalised_patches()
    restored = {name: stored[name] for name in ("patient", "zone", "significant")}
    for role in TITLES:
        ranks = stored[role] / 65535
        if role != "t2":
            empty = np.minimum(ranks.min(axis=(1, 2), keepdims=True), 0.75)
            ranks = (ranks - empty) / (1 - empty)
        restored[role] = np.interp(ranks, quantiles, np.median(curves[role], axis=0)).astype(np.float32)
    return restored
