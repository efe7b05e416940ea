"""Epithelial nests, the stroma between them and the band at their margin, mapped from the typed nuclei.

The limits follow from the sizes of nuclei and glands. None was fitted, as no public set here outlines nests.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.histology.inputs.regions import Regions
from analysis.histology.labels import COMPARTMENTS

NEST, MARGIN, STROMA = 1, 2, 3  # 1 + the index into COMPARTMENTS; 0 is no tissue
VOTE_SIGMA_UM = 12
# Lymphocytes also lie within nests, so they count less against one than stromal cells do.
VOTES = {"epithelial": 1.0, "spindle": -1.0, "inflammatory": -0.3}
MIN_VOTES_PER_MM2 = 900  # a third of the density of the largest tumour cells
MIN_NEST_NUCLEI = 5
# A gap within a nest is cytoplasm or lumen, unless it is this large or holds this many stromal nuclei.
MAX_GAP_MM2, MIN_STROMAL_NUCLEI = 0.02, 3


@dataclass(frozen=True)
class CompartmentMap:
    codes: NDArray[np.uint8]  # of square cells, from the image's corner
    cell_px: float  # their side, in the image's pixels
    of_nuclei: pl.Series  # each one's compartment
    fractions: dict[str, dict[str, float]]  # of each region's tissue, by compartment; "" is the whole image


def map_compartments(
    nuclei: pl.DataFrame,
    tissue_cells: NDArray[np.uint8],
    cell_px: float,
    um_per_px: float,
    margin_um: float,
    regions: Regions | None,
) -> CompartmentMap:
    """`tissue_cells` says how full of tissue each cell is. `nuclei` has `x`, `y` and `label`."""
    cell_um, last = cell_px * um_per_px, np.array(tissue_cells.shape[::-1]) - 1
    x, y = np.clip((nuclei.select("x", "y").to_numpy() + 0.5) // cell_px, 0, last).astype(np.intp).T
    votes = nuclei["label"].replace_strict(VOTES, default=0, return_dtype=pl.Float32).to_numpy()
    nests = _nests(x, y, votes, tissue_cells.shape, cell_um)
    codes = np.full(nests.shape, STROMA, np.uint8)
    if nests.any():
        # Distances run between cells' centres, of which the nest's own lies half a cell inside its edge.
        distances = cv2.distanceTransform((~nests).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
        codes[distances <= margin_um / cell_um + 0.5] = MARGIN
        codes[nests] = NEST
    of_nuclei = pl.Series("compartment", [one.value for one in COMPARTMENTS]).gather(codes[y, x] - 1)
    codes[tissue_cells == 0] = 0
    return CompartmentMap(codes, cell_px, of_nuclei, _fractions(codes, tissue_cells, cell_px, regions))


def _nests(
    x: NDArray[np.intp], y: NDArray[np.intp], votes: NDArray[Any], shape: tuple[int, ...], cell_um: float
) -> NDArray[np.bool_]:
    cell_mm2 = (cell_um / 1000) ** 2
    tally = np.zeros(shape, np.float32)
    np.add.at(tally, (y, x), votes)
    smooth = cv2.GaussianBlur(tally, (0, 0), VOTE_SIGMA_UM / cell_um, borderType=cv2.BORDER_REFLECT)
    count, pieces = cv2.connectedComponents((smooth > MIN_VOTES_PER_MM2 * cell_mm2).view(np.uint8))
    is_nest = np.bincount(pieces[y, x], votes > 0, count) >= MIN_NEST_NUCLEI
    is_nest[0] = False
    nests = is_nest[np.asarray(pieces, np.int32)]
    outside = np.pad(~nests, 1, constant_values=True).view(np.uint8)
    count, gaps, boxes, _ = cv2.connectedComponentsWithStats(outside, connectivity=4)
    stromal = np.bincount(gaps[y + 1, x + 1], votes < 0, count)
    is_filled = (boxes[:, cv2.CC_STAT_AREA] * cell_mm2 < MAX_GAP_MM2) & (stromal < MIN_STROMAL_NUCLEI)
    is_filled[gaps[0, 0]] = False  # what reaches the image's edge is not within a nest
    return np.asarray(nests | is_filled[np.asarray(gaps, np.int32)[1:-1, 1:-1]])


def _fractions(
    codes: NDArray[np.uint8], tissue_cells: NDArray[np.uint8], cell_px: float, regions: Regions | None
) -> dict[str, dict[str, float]]:
    rows, columns = np.nonzero(tissue_cells)
    names, region = [""], np.zeros(len(rows), np.intp)
    if regions:
        names, region = (
            regions.names,
            regions.locate((columns + 0.5) * cell_px - 0.5, (rows + 0.5) * cell_px - 0.5),
        )
    places = (region + 1) * len(COMPARTMENTS) + codes[rows, columns] - 1
    sums = np.bincount(places, tissue_cells[rows, columns], (len(names) + 1) * len(COMPARTMENTS))
    return {
        name: {one.value: float(part / own.sum()) for one, part in zip(COMPARTMENTS, own, strict=True)}
        for name, own in zip(names, sums.reshape(-1, len(COMPARTMENTS))[1:], strict=True)
        if own.any()
    }
