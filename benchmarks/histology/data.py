"""The public sets as manifest rows, with the splits that every benchmark and the starter keep to."""

import zipfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import polars as pl
import tifffile
from skimage.measure import regionprops

from analysis.core.inputs import InputFile
from analysis.histology.inputs.sources import Source
from analysis.histology.parameters import TrainingParameters
from analysis.histology.training.manifest import LabelledImage, labelled_image
from benchmarks.common import CACHE, data_folder

COURSE_TILES = ("train_8", "train_11", "train_14", "train_21", "test_1", "test_10")
VALIDATION_TILES = ("train_3", "train_10", "train_20")
CASE_IN_MONUSEG = "TCGA-A7-A13E"
# The other tiles without a stated size have nuclei of the usual area; this one's are a quarter of it.
MONUSEG_AT_20X = "TCGA-HE-7129-01Z-00-DX1"
# What each fold leaves out whole: TCGA's hospitals by their codes, or a set. In MoNuSAC, the first
# leaves out all kidney and prostate, and the second all lung.
FOLDS = (
    ("PE", "UL", "W8", "XX", "2Z", "DW", "F9", "G9"),
    ("OL", "UU", "WT", "Z7", "49", "55", "73", "A2", "crchisto"),
)
MONUSAC_BREAST = "A2"
MONUSAC_TYPES = {1: "epithelial", 2: "lymphocyte"}  # the other two are outlined as whole cells
MIN_SOLIDITY = 0.9  # of one nucleus; touching ones are merged in MoNuSAC's masks
DSB_MEDIAN_AREA_UM2 = 35  # it states no pixel size, so each crop's is set to give this
PREPARED = CACHE / "histology"

Row = dict[str, Any]


def folder(name: str) -> Path:
    return data_folder().absolute() / "histology" / name


def consep_rows() -> list[Row]:
    splits = dict.fromkeys(COURSE_TILES, "test") | dict.fromkeys(VALIDATION_TILES, "validation")
    return [
        {
            "image": str(image),
            "outlines": str(image.with_name(f"{image.stem}_instances.png")),
            "points": str(image.with_name(f"{image.stem}_nuclei.csv")),
            "um_per_px": 0.25,
            "split": splits.get(image.stem, "train"),
        }
        for image in sorted(folder("consep").glob("*.webp"))
    ]


def brca_rows() -> list[Row]:
    index = pl.read_csv(folder("brca_m2c") / "index.csv", infer_schema=False).filter(
        pl.col("case") != CASE_IN_MONUSEG
    )
    return [
        _point_row(folder("brca_m2c") / f"{image}.webp", 0.5)
        | {"patient": case, "split": "test" if split == "val" else "train"}
        for image, split, case in index.select("image", "split", "case").iter_rows()
    ]


def more_brca_rows() -> list[Row]:
    """Eight further hospitals, which weigh more as each has few patches."""
    images = sorted(folder("more/brca_m2c").glob("*.webp"))
    return [_point_row(image, 0.5) | {"site": _hospital(image), "weight": 2.5} for image in images]


def crchisto_rows() -> list[Row]:
    images = sorted(folder("more/crchisto").glob("*.webp"))
    return [_point_row(image, 0.55) | {"site": "crchisto"} for image in images]


def marrow_rows() -> list[Row]:
    """It states no pixel size, and is taken as 40x."""
    return [_point_row(image, 0.25) for image in sorted(folder("more/marrow").glob("*.webp"))]


def _point_row(image: Path, um_per_px: float) -> Row:
    return {"image": str(image), "points": str(image.with_name("points.csv")), "um_per_px": um_per_px}


def _hospital(image: Path) -> str:
    return image.name.split("-")[1]


def monusac_rows() -> list[Row]:
    """Its single epithelial cells and lymphocytes. It leaves the stroma unlabelled."""
    PREPARED.mkdir(parents=True, exist_ok=True)
    rows = []
    for image in sorted(folder("more/monusac").glob("*.webp")):
        mask, points = PREPARED / f"{image.stem}_instances.png", PREPARED / f"{image.stem}.csv"
        if not points.exists():
            _separate_nuclei(image.with_name(f"{image.stem}_types.png"), mask, points)
        if len(pl.read_csv(points)):
            row = {"image": str(image), "outlines": str(mask), "points": str(points), "um_per_px": 0.25}
            rows.append(row | {"complete": "no", "patient": image.name[:12], "site": _hospital(image)})
    return rows


def _separate_nuclei(types_file: Path, mask_file: Path, points_file: Path) -> None:
    types = np.asarray(cv2.imread(types_file, cv2.IMREAD_UNCHANGED))
    mask, nuclei = np.zeros(types.shape, np.uint16), list[tuple[int, float, float, str]]()
    for code, name in MONUSAC_TYPES.items():
        for piece in regionprops(cv2.connectedComponents((types == code).view(np.uint8), connectivity=4)[1]):
            if piece.area > 20 and piece.solidity >= MIN_SOLIDITY:
                nuclei.append((len(nuclei) + 1, piece.centroid[1], piece.centroid[0], name))
                mask[tuple(piece.coords.T)] = len(nuclei)
    cv2.imwrite(mask_file, mask)
    pl.DataFrame(nuclei, ["id", "x", "y", "type"], orient="row").write_csv(points_file)


def dsb_rows() -> list[Row]:
    """Many small crops, without types, so each weighs little."""
    if not (PREPARED / "dsb").exists():
        with zipfile.ZipFile(folder("more/dsb2018.zip")) as archive:
            archive.extractall(PREPARED / "dsb")
    rows = []
    for image in sorted((PREPARED / "dsb").glob("*.webp")):
        mask = image.with_name(f"{image.stem}_instances.png")
        areas = np.unique(np.asarray(cv2.imread(mask, cv2.IMREAD_UNCHANGED)), return_counts=True)[1][1:]
        size = round(float(np.sqrt(DSB_MEDIAN_AREA_UM2 / np.median(areas))), 3)
        rows.append({"image": str(image), "outlines": str(mask), "um_per_px": size, "weight": 0.12})
    return rows


def unlabelled_rows() -> list[Row]:
    PREPARED.mkdir(parents=True, exist_ok=True)
    image = PREPARED / "core.webp"
    if not image.exists():
        cv2.imwrite(
            image, tifffile.imread(folder("slides/HE_example.tif"))[..., ::-1], [cv2.IMWRITE_WEBP_QUALITY, 90]
        )
    return [{"image": str(image), "um_per_px": 0.5, "complete": "no", "weight": 3.0}]


def starter_rows() -> list[Row]:
    sets = consep_rows, dsb_rows, brca_rows, more_brca_rows, crchisto_rows, monusac_rows, unlabelled_rows
    return [row for rows in sets for row in rows()]


def monuseg_rows() -> list[Row]:
    index = pl.read_csv(folder("monuseg") / "index.csv")
    return [
        {
            "image": str(folder("monuseg") / f"{image}.webp"),
            "outlines": str(folder("monuseg") / f"{image}_instances.png"),
            "um_per_px": size or (0.5 if image == MONUSEG_AT_20X else 0.25),
        }
        for image, size in index.select("image", "microns_per_pixel").iter_rows()
    ]


def held_out_rows() -> dict[str, list[Row]]:
    """The sets that the starter neither trained on nor was calibrated on."""
    return {
        "CoNSeP, held-out tiles": [row for row in consep_rows() if row["split"] == "test"],
        "BRCA-M2C, other cases": [row for row in brca_rows() if row["split"] == "test"],
        "MoNuSeg, never trained on": monuseg_rows(),
        "Bone marrow, never trained on": marrow_rows(),
    }


def course_rows() -> list[Row]:
    return [
        {
            "image": str(folder("consep") / f"{name}.webp"),
            "points": str(folder("course_points") / f"{name}_cells"),
            "um_per_px": 0.25,
        }
        for name in COURSE_TILES
    ]


def image_of(row: Row) -> LabelledImage:
    return labelled_image(InputFile(PREPARED / "manifest.csv", "manifest.csv"), row, TrainingParameters())


def source_of(row: Row) -> Source:
    return image_of({"complete": "no"} | row).source
