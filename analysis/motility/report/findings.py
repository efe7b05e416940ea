"""Each cell as a row of the findings."""

from typing import Any

from analysis.motility.cells.measuring import Cell
from analysis.motility.cells.units import units
from analysis.motility.experts.voting import EXPERTS, FAST, Vote
from analysis.motility.kinematics import grading
from analysis.motility.kinematics.measures import Kinematics
from analysis.motility.labels import GRADES, UNGRADED
from analysis.motility.parameters import MotilityParameters

_EXPERT_TITLES = ("kinematics", "principal axis", "DTW")


def describe(cell: Cell, parameters: MotilityParameters) -> dict[str, Any]:
    """The cell's row of the findings; what was not measured is left out."""
    track, motion = cell.track, cell.motion
    scale, rate = units(parameters)
    middle = len(track.frames) // 2
    x, y = track.points[0 if cell.recording.kind == "cell" and cell.recording.video else middle]
    row: dict[str, Any] = {
        "key": cell.key,
        "source": cell.recording.source,
        "label": cell.grade,
        "confidence": cell.confidence,
        "x": x,
        "y": y,
        "frame": int(track.frames[middle]),
        "track": track.name,
        "frames": cell.frames,
        "seconds": cell.frames / parameters.fps if parameters.fps else None,
        "pattern": cell.pattern,
        "note": cell.note or None,
    }
    if cell.recording.is_filmed_field:
        row |= {"aggregated": cell.aggregated, "tail_beats": track.tail_beats if cell.still else None}
    if motion is None:
        return row
    row |= {"lin": motion.lin, "str": motion.straightness, "wob": motion.wob, "mad": motion.mad}
    row |= {f"{name}_px": getattr(motion, name) / scale / rate for name in ("vcl", "vsl", "vap")}
    row |= {"alh_px": motion.alh / scale, "bcf": motion.bcf if parameters.fps else None}
    if parameters.calibrated:
        row |= {name: getattr(motion, name) for name in ("vcl", "vsl", "vap", "alh", "progress")}
    if cell.grade != UNGRADED:
        row["measured_grade"] = cell.measured_grade
        row |= {f"time_{grade}": 100 * share for grade, share in zip(GRADES, cell.grade_shares, strict=True)}
        row["swim_mode"] = grading.swim_mode(motion, cell.grade == "d")
        if round(cell.sampling_rate, 3) >= grading.MIN_HYPERACTIVATION_FPS:
            row["hyperactivated"] = grading.is_hyperactivated(motion, parameters)
        if cell.still:
            row["anomalous"] = False
    return row | _vote_columns(cell.vote, motion) if cell.vote else row


def _vote_columns(vote: Vote, motion: Kinematics) -> dict[str, Any]:
    row: dict[str, Any] = {"anomalous": vote.anomalous}
    for expert, pattern, score in zip(EXPERTS, vote.votes, vote.anomaly_scores, strict=True):
        row |= {f"vote_{expert}": pattern, f"distance_{expert}": float(score)}
    if vote.anomalous:
        far = [f"{t} {r:.1f}×" for t, r in zip(_EXPERT_TITLES, vote.anomaly_scores, strict=True) if r > 1]
        row["anomaly"] = f"{vote.anomaly_reason.capitalize()}; distance against the limit: {', '.join(far)}"
    # Being unusually fast or direct is no fault, whatever the experts make of it.
    faulty = vote.anomalous and vote.anomaly_reason not in (FAST, "unusually direct")
    headway = min(motion.progress / motion.vap, 1.0) if motion.vap else 0.0
    row["selection_score"] = motion.progress * headway * (0.5 if faulty else 1.0)
    return row
