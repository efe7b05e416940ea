"""One cell for a lobed or double nucleus, where a lit cytoplasm shows that cells are spread out.

Spread cells keep their nuclei apart, so two that press on each other lie in one cell. In clumps they do not.
"""

from dataclasses import replace

import numpy as np

from analysis.localization.inputs.planes import Planes
from analysis.localization.segmentation.cells import Cells
from analysis.localization.segmentation.separation import contacts, linked

MIN_SPREAD = 2.5  # a usual cell's area over its nucleus's
MIN_CONTACT = 0.95  # its length in pixel sides, over the root of the smaller nucleus's area
MAX_TOUCHING = 0.2  # of the nuclei, besides one pair. Where more touch another, cells are clumped or piled up
MAX_CONTRAST = 1.3  # one cell's nuclei are in one phase and one plane, so about as bright as each other


def with_lobes_joined(cells: Cells, planes: Planes) -> Cells:
    nuclei = cells.nuclei
    areas, bodies = (np.bincount(ids.ravel(), minlength=nuclei.count + 1) for ids in (nuclei.ids, cells.ids))
    pairs, lengths = np.unique(contacts(nuclei.ids, nuclei.inside)[:2], axis=1, return_counts=True)
    if not 0 < len(np.unique(pairs)) <= 2 + MAX_TOUCHING * nuclei.count:
        return cells
    if np.median(bodies[1:] / areas[1:]) < MIN_SPREAD:
        return cells
    stain = cells.nucleus_means(planes)[pairs - 1]
    are_alike = stain.max(axis=0) < MAX_CONTRAST * stain.min(axis=0)
    pairs = pairs[:, are_alike & (lengths > MIN_CONTACT * np.sqrt(areas[pairs].min(axis=0)))]
    numbers = linked(pairs[0], pairs[1], nuclei.count + 1).astype(np.int32)
    joined = replace(nuclei, ids=numbers[nuclei.ids], count=int(numbers.max()))
    return replace(cells, nuclei=joined, ids=numbers[cells.ids])
