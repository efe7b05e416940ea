"""Grades in clips as short as CASA systems film, against those of the same cells over 10 s."""

from itertools import islice

from analysis.motility.declaration import ANALYSIS
from analysis.motility.labels import GRADES, MOTILE, PROGRESSIVE
from analysis.motility.model import load_detector
from analysis.motility.tracking.field import track_field
from benchmarks.motility.detection import VISEM, share_of
from benchmarks.publishing import publish_table
from tests.support import motility as data

LENGTHS = {"10 s": 490, "1 s": 49, "0.5 s": 25}  # frames
SHARES = {"Motile": MOTILE, "Progressive": PROGRESSIVE, "Grade a": GRADES[:1]}


def run() -> None:
    detector, rows = load_detector(ANALYSIS.starter_model), []
    for donor in data.DONORS:
        frames = list(islice(data.visem_video(donor).frames(), len(data.SCORED_FRAMES)))
        cuts = [
            [
                track_field(data.InMemory(frames[start : start + length]), detector, VISEM)
                for start in range(0, len(frames) - length + 1, length)
            ]
            for length in LENGTHS.values()
        ]
        shares = (", ".join(f"{share_of(own, clips):.0f}" for clips in cuts) for own in SHARES.values())
        rows.append([donor, *shares])
    publish_table("motility/clips", ["Donor", *(f"{name} %: {', '.join(LENGTHS)}" for name in SHARES)], rows)
