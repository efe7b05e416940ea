"""Which of a user's files is the recording, and which are its polygons."""

from collections.abc import Sequence
from dataclasses import dataclass

from analysis.behavior.inputs.polygon_tables import read_polygons
from analysis.behavior.inputs.units import Units
from analysis.behavior.parameters import RecordingParameters
from analysis.core.arrays import Floats
from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.core.result import Calibration, QualityWarning
from analysis.core.specimens import without_copies
from analysis.io.poses.poses import Poses
from analysis.io.poses.reader import FORMATS, group_recordings, read_poses
from analysis.io.tables.table import TABLE_SUFFIXES
from analysis.io.video.frames import Video
from analysis.io.video.reader import find_videos


@dataclass(frozen=True)
class Sources:
    """With both, the tracks are measured, and the video is only shown."""

    poses: Poses | None
    video: Video | None
    arenas: dict[str, Floats]
    zones: dict[str, Floats]
    polygon_files: list[InputFile]
    ignored: list[InputFile]
    warnings: list[QualityWarning]

    @property
    def shown_video(self) -> Video | None:
        """The video, if the tracks are in its pixels."""
        return self.video if not self.poses or self.poses.unit == "px" else None


def find_sources(inputs: Sequence[InputFile]) -> Sources:
    videos, others = find_videos(inputs)
    videos, copies = without_copies(videos, lambda video: video.name, lambda video: video.files)
    read = {file: read_poses(file) for file in others}
    with_poses = [(file, poses) for file, poses in read.items() if poses]
    with_poses, more_copies = without_copies(with_poses, lambda pair: pair[0].name, lambda pair: pair[:1])
    tracked = group_recordings([poses for _, poses in with_poses])
    rest = [file for file, poses in read.items() if poses is None]
    if not videos and not tracked:
        is_table = rest[0].suffix in TABLE_SUFFIXES
        raise InputError(
            "The table has no header with frame, x and y."
            if is_table
            else "It is not a video or a file of tracks.",
            f"Give a video, or tracks from {FORMATS}.",
            file=rest[0].name,
            code="missing_column" if is_table else "unreadable_file",
        )
    for names in ([video.name for video in videos], [poses.name for poses in tracked]):
        if len(names) > 1:
            raise InputError(
                f"There are {len(names)} recordings: {', '.join(names[:3])}{' and more' * (len(names) > 3)}.",
                "Each is a sample of its own, so give one at a time.",
            )
    # A text file may be a note. Any other table is meant as a polygon, and must not be passed over.
    tables = [
        file for file in rest if file.suffix in TABLE_SUFFIXES and (file.suffix != ".txt" or _has_xy(file))
    ]
    return Sources(
        tracked[0] if tracked else None,
        videos[0] if videos else None,
        *read_polygons(tables),
        tables,
        [file for file in rest if file not in tables],
        [*copies, *more_copies],
    )


def find_units(sources: Sources, parameters: RecordingParameters) -> Units:
    poses, video = sources.poses, sources.video
    native = {"px": "px", "cm": "cm", "TRex cm": "units"}[poses.unit if poses else "px"]
    given = None if poses and poses.own_clock else parameters.fps
    fps = given or (poses.fps if poses else None)
    cm = {"px": parameters.cm_per_px, "cm": 1.0}.get(native)
    calibration = []
    if fps:
        calibration.append(Calibration(parameter="fps", value=fps, origin="user" if given else "file"))
    if cm and native == "px":
        calibration.append(Calibration(parameter="cm_per_px", value=cm, origin="user"))
    stated = (poses and (poses.fps or poses.stated_rate)) or (video and video.stated_rate) or None
    return Units(native=native, cm=cm, fps=fps, stated_rate=stated, calibration=calibration)


def _has_xy(file: InputFile) -> bool:
    try:
        read_polygons([file])
    except InputError as error:
        return error.code not in ("missing_column", "unreadable_file")
    return True
