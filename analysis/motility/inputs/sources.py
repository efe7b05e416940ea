"""Which of a user's files are the recordings of a sample."""

from collections.abc import Sequence
from dataclasses import dataclass

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.core.result import QualityWarning
from analysis.core.specimens import without_copies
from analysis.io.tables.table import TABLE_SUFFIXES
from analysis.io.video.frames import Video
from analysis.io.video.reader import IMAGE_SUFFIXES, find_videos

_MAX_NAMED = 5
_ACCEPTED = (
    "Give a video (MP4, AVI, MOV, MKV), a TIFF stack, numbered images, or a table of track, frame, x, y."
)


@dataclass(frozen=True)
class Sources:
    videos: list[Video]
    tables: list[InputFile]
    ignored: list[InputFile]
    warnings: list[QualityWarning]


def find_sources(inputs: Sequence[InputFile]) -> Sources:
    """Beside a video, a table is a note or that video's own tracks, and must not count its cells again."""
    videos, others = find_videos(inputs)
    tables = [] if videos else [file for file in others if file.suffix in TABLE_SUFFIXES]
    if not videos and not tables:
        single = others[0].suffix in IMAGE_SUFFIXES
        cause = (
            "It is a single picture, which shows no motion." if single else "It is not a video or a table."
        )
        raise InputError(cause, _ACCEPTED, file=others[0].name, code="unreadable_file")
    ignored = [file for file in others if file not in tables]
    videos, copied_videos = without_copies(videos, lambda video: video.name, lambda video: video.files)
    tables, copied_tables = without_copies(tables, lambda file: file.name, lambda file: [file])
    return Sources(videos, tables, ignored, [*copied_videos, *copied_tables, *_left_out(ignored)])


def _left_out(files: Sequence[InputFile]) -> list[QualityWarning]:
    if not files:
        return []
    names = ", ".join(file.name for file in files[:_MAX_NAMED])
    if len(files) > _MAX_NAMED:
        names += f" and {len(files) - _MAX_NAMED} more"
    advice = "Beside videos, other files are left out; give a table of tracks on its own."
    return [QualityWarning(code="ignored_files", message=f"Not analysed: {names}. {advice}")]
