"""The gland's outline, in men whom the segmenter never saw."""

import numpy as np

from analysis.core.arrays import Array
from analysis.io.mri.volume import Volume
from analysis.prostate.declaration import ANALYSIS
from analysis.prostate.model import GLAND_FILE, load_model
from analysis.prostate.segmentation.anatomy import Anatomy
from analysis.prostate.segmentation.gland import dice_scores, imaged_field, segment
from analysis.stats.intervals import bootstrap_mean
from benchmarks.prostate import data, starter
from benchmarks.publishing import publish, publish_table

CROP_MM = 72


def cropped(t2: Volume, zones: Volume) -> tuple[Volume, Volume]:
    middle, reach = np.argwhere(zones.data).mean(axis=0), CROP_MM / 2 / t2.spacing
    box = (slice(None), *(slice(round(middle[n] - reach[n]), round(middle[n] + reach[n])) for n in (1, 2)))
    return t2.part(box), zones.part(box)


def segmentation() -> None:
    whole, (_, setting, scoring) = starter.outlined(held_back=True), starter.masked_men()
    sets = {
        "NCI-ISBI, experts' masks, whole field": whole,
        f"The same, cut to {CROP_MM} mm": [cropped(*case) for case in whole],
        "PROSTATEx, 64 mm crops, another algorithm's masks": starter.masked(setting),
        "PROSTATEx, men who set nothing, the same algorithm's masks": starter.masked(scoring),
    }
    network, rows = load_model(ANALYSIS.starter_model).network(GLAND_FILE), []
    for name, cases in sets.items():
        dice, errors, held = [], [], 0
        for t2, zones in cases:
            gland, drawn_ml = segment(t2, network), Anatomy(zones).ml
            low, high = gland.ml_interval(gland.cut_off(imaged_field(t2))) or (0, 0)
            dice.append(list(dice_scores(gland.zones.data, zones.data).values()))
            errors.append(gland.ml / drawn_ml - 1)
            held += low <= drawn_ml <= high
        means = (
            "{:.3f} ({:.2f} to {:.2f})".format(own.mean(), *bootstrap_mean(own)) for own in np.array(dice).T
        )
        rows.append((name, len(cases), *means, _spread(np.array(errors)), held))
    header = ["Set", "Men", "Gland Dice", "Peripheral zone Dice", "Volume: median error (range)"]
    publish_table("prostate/segmentation", [*header, "Within the interval"], rows)

    names = [name for name in (*setting, *scoring) if name in data.reported_volumes()]
    cases, reported = starter.masked(names), np.array([data.reported_volumes()[name] for name in names])
    ours, theirs = np.array([(segment(t2, network).ml, Anatomy(zones).ml) for t2, zones in cases]).T
    publish(
        "prostate/reported-volumes",
        f"in {len(names)} of these men, Coverslip's differs by {_spread(ours / reported - 1)}, and the other "
        f"algorithm's by {_spread(theirs / reported - 1)}",
    )


def _spread(errors: Array) -> str:
    return f"{np.median(errors):+z.0%} ({errors.min():+.0%} to {errors.max():+.0%})"
