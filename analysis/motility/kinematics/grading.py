"""From kinematics in µm and seconds to a WHO grade, a swim mode and hyperactivation."""

import math

import numpy as np

from analysis.core.arrays import Floats
from analysis.motility.kinematics.measures import Kinematics
from analysis.motility.labels import GRADES
from analysis.motility.parameters import MotilityParameters

_SHORTEST_S, _USUAL_SHORTEST_S = 0.2, 1.0
_MAX_UNGRADED_SHARE = 0.05  # of the cells' time in view
MIN_HYPERACTIVATION_FPS = 45  # the cut-offs were set at 60, and VCL falls with the rate
_CIRCLING_RAD_S, _CIRCLING_STEADINESS = 0.25, 0.6
_MAX_WANDER = math.pi / 4  # half that of a random walk


def shortest_graded(recording_s: float, tracks_s: Floats) -> float:
    """Seconds. The short tracks are those of fast cells that cross the field, so few may be left out."""
    brief = np.quantile(tracks_s, _MAX_UNGRADED_SHARE, weights=tracks_s, method="inverted_cdf")
    return max(min(recording_s / 4, float(brief), _USUAL_SHORTEST_S), _SHORTEST_S)


def grade_shares(progress: Floats, still: Floats, tail_beats: bool, parameters: MotilityParameters) -> Floats:
    """Of a cell's seconds, the share in each of GRADES. `still` is from 0 to 1."""
    # Rounding keeps a cell that swims at exactly a cut-off on its stated side.
    rapid, progressive = (
        float(((progress.round(6) >= least) * (1 - still)).mean())
        for least in (parameters.rapid_um_s, parameters.progressive_um_s)
    )
    motile = 1.0 if tail_beats else float((1 - still).mean())
    return np.diff([0, rapid, progressive, motile, 1])


def median_grade(shares: Floats) -> str:
    """That of the median second, from `grade_shares`."""
    return GRADES[int(np.argmax(np.cumsum(shares) >= 0.5))]


def safety(grade: str, progress: float, spread: float, floor: float, parameters: MotilityParameters) -> float:
    """How safely a cell lies within its grade's cut-offs, from 0.5 to 1."""
    rapid, slow = progress / parameters.rapid_um_s, progress / parameters.progressive_um_s
    stirred = max(spread, progress / 2) / floor
    ratios = {"a": [rapid], "b": [rapid, slow], "c": [slow, stirred], "d": [stirred]}[grade]
    return 1 / (1 + math.exp(-8 * min(abs(math.log(max(ratio, 1e-3))) for ratio in ratios)))


def swim_mode(motion: Kinematics, still: bool) -> str:
    if still:
        return "immotile"
    if motion.turning >= _CIRCLING_RAD_S and motion.steadiness >= _CIRCLING_STEADINESS:
        return "circular"
    steady = motion.wander <= _MAX_WANDER and motion.progress >= 0.1 * motion.vcl
    return "linear" if steady else "erratic"


def is_hyperactivated(motion: Kinematics, parameters: MotilityParameters) -> bool:
    # LIN is taken over one second, since any long track bends.
    return (
        motion.vcl >= parameters.hyperactive_vcl
        and motion.progress <= parameters.hyperactive_lin * motion.vcl
        and motion.alh >= parameters.hyperactive_alh
    )
