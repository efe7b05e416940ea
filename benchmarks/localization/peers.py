"""What Coverslip is measured against: a scikit-image watershed, and plain features."""

import numpy as np
from scipy import ndimage
from skimage import feature, filters, measure, morphology, segmentation

from analysis.core.arrays import Array
from analysis.localization.inputs.planes import Planes


def watershed_nuclei(stain: Array, diameter: float) -> Array:
    """It is told the diameter, which Coverslip has to find."""
    smooth = filters.gaussian(stain, diameter / 20)
    mask = ndimage.binary_fill_holes(smooth > filters.threshold_otsu(smooth))
    mask = morphology.remove_small_objects(mask, max_size=int(diameter**2 / 16))
    depth = ndimage.distance_transform_edt(mask)
    peaks = feature.peak_local_max(
        filters.gaussian(depth, diameter / 16),
        min_distance=int(diameter / 2.5),
        labels=mask,
        exclude_border=False,
    )
    seeds = np.zeros(mask.shape, int)
    seeds[*peaks.T] = np.arange(1, len(peaks) + 1)
    return np.asarray(segmentation.watershed(-depth, seeds, mask=mask))


def watershed_cells(body: Array, nuclei: Array, diameter: float) -> Array:
    body = filters.gaussian(body, diameter / 16)
    mask = ndimage.binary_fill_holes((body > filters.threshold_li(body)) | (nuclei > 0))
    return np.asarray(segmentation.watershed(-body, nuclei, mask=mask))


def compartment_features(planes: Planes, nuclei: Array, cells: Array) -> Array:
    """Ring intensities over the cell's mean, band-pass texture, and correlation with the other channels."""
    rows = []
    for region in measure.regionprops(cells):
        body, nucleus = region.image, nuclei[region.slice] == region.label
        protein = planes["protein"][region.slice] / (planes["protein"][region.slice][body].mean() + 1e-6)
        place = ndimage.distance_transform_edt(~nucleus) - ndimage.distance_transform_edt(nucleus)
        rings = np.digitize(place, [-12, -6, -3, 0, 3, 6, 12, 24]) * body + body
        row = list(
            np.bincount(rings.ravel(), protein.ravel(), 10)[1:]
            / (np.bincount(rings.ravel(), minlength=10)[1:] + 1)
        )
        blurred = [protein, *(ndimage.gaussian_filter(protein, sigma) for sigma in (1, 2, 4, 8))]
        for part in (nucleus, body & ~nucleus if (body & ~nucleus).sum() > 1 else body):
            for band in -np.diff(blurred, axis=0):
                row += [band[part].std(), *np.percentile(band[part], [1, 10, 50, 90, 99])]
            for role in sorted(planes.keys() - {"protein"}):
                other = planes[role][region.slice].astype(float)
                pairs = ((protein, other), (blurred[2], ndimage.gaussian_filter(other, 2)))
                with np.errstate(invalid="ignore", divide="ignore"):
                    row += [np.corrcoef(a[part], b[part])[0, 1] for a, b in pairs]
        rows.append(row)
    return np.nan_to_num(rows)
