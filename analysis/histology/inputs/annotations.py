"""Giving each image its points, outlines, mask and regions."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from os.path import commonpath
from pathlib import PurePosixPath

import numpy as np
import shapely

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.core.polygons import parse_named
from analysis.core.result import QualityWarning
from analysis.histology.inputs import user_nuclei
from analysis.histology.inputs.file_names import beginnings
from analysis.histology.inputs.regions import make_regions
from analysis.histology.inputs.sources import Source, unused
from analysis.histology.inputs.user_nuclei import UserNuclei
from analysis.io.annotations.shapes import Shape, annotation_format, area_shapes, read_shapes
from analysis.io.images.formats import image_format
from analysis.io.names import stem

LARGEST_USUAL_NUCLEUS_UM2 = 300
REGION_IN_NUCLEI = 20  # among nuclei, a shape this many times as large is a region
MIN_POINTS_BESIDE_AREAS = 10
UM_PER_PX_AT_1X = 10  # 0.25 at 40x


@dataclass
class _ImageAnnotations:
    points: list[UserNuclei] = field(default_factory=list)
    point_ids: list[str] | None = None
    outlines: list[UserNuclei] = field(default_factory=list)
    areas: list[Shape] = field(default_factory=list)
    areas_file: str = "regions"


def attach(
    sources: Sequence[Source], files: Sequence[InputFile], shapes_are: str, drawn: str | None = None
) -> list[QualityWarning]:
    """Set each source's `user_nuclei` and `regions`. `drawn` is the parameter `regions`."""
    found: dict[str, _ImageAnnotations] = defaultdict(_ImageAnnotations)
    warnings = []
    owners, roi_sets = _ImageIndex(sources), defaultdict(list)
    for file in files:
        if image_format(file.path):
            source = owners.of(file)
            found[source.name].outlines.append(user_nuclei.from_mask(file, source.slide.size))
        elif annotation_format(file) == "roi":
            roi_sets[owners.of(_roi_set_of(file), file).name].append(file)
        elif annotation_format(file):
            source = owners.of(file)
            warnings += _add_shapes(found[source.name], file, _shapes_on(source, file), source, shapes_are)
        else:
            warnings += _add_table(found, file, owners)
    for source, shape in _drawn_regions(drawn, owners):
        found[source.name].areas.append(shape)
    for source in sources:
        own = found[source.name]
        if rois := roi_sets[source.name]:
            shapes = [shape for file in rois for shape in read_shapes(file)]
            warnings += _add_shapes(own, _roi_set_of(rois[0]), shapes, source, shapes_are)
        for rivals in (own.points, own.outlines):
            if len(rivals) > 1:
                raise InputError(
                    f"Both {rivals[0].file} and {rivals[1].file} give its nuclei.",
                    "Leave one out, or start each name with that of its own image.",
                    file=source.slide.name,
                )
            if rivals:
                user_nuclei.check_given(rivals[0], source.slide.size)
        if own.points and own.outlines:
            source.user_nuclei = user_nuclei.with_labels_of(own.outlines[0], own.points[0], own.point_ids)
        else:
            source.user_nuclei = next(iter(own.points + own.outlines), None)
        if own.areas:
            source.regions = make_regions(own.areas, source.slide.size, own.areas_file)
    _unify_spelling([source.user_nuclei for source in sources if source.user_nuclei])
    return warnings


def _roi_set_of(file: InputFile) -> InputFile:
    """ImageJ saves a set as a zip with a file for each shape, which is unpacked into a folder."""
    folder = PurePosixPath(file.name).parent
    return InputFile(file.path.parent, str(folder)) if folder.name else file


def _drawn_regions(text: str | None, owners: "_ImageIndex") -> Iterator[tuple[Source, Shape]]:
    for title, corners in parse_named(text or "", may_repeat=True):
        image, slash, name = title.partition("/")
        named = owners.named(image.strip()) if slash else []
        source, name = (named[0], name.strip()) if len(named) == 1 else (owners.only, title)
        if source is None:
            raise InputError(
                f"It is not clear which image the region {title!r:.60} lies on.",
                "Start its name with that of the image, as in slide7/Tumor.",
                code="bad_parameter",
            )
        if not (shapes := list(area_shapes(corners, name))):
            raise InputError(f"The region {title!r:.60} has no area.", "Draw it again.", code="bad_parameter")
        yield from ((source, shape) for shape in shapes)


def _unify_spelling(nuclei: Sequence[UserNuclei]) -> None:
    """Labels that differ only in case are one class, under its commonest spelling."""
    counts = Counter(label for own in nuclei for label in own.labels)
    usual = {label.casefold(): label for label, _ in reversed(counts.most_common())}
    for own in nuclei:
        own.labels[:] = [usual[label.casefold()] for label in own.labels]


class _ImageIndex:
    def __init__(self, sources: Sequence[Source]) -> None:
        self.only = sources[0] if len(sources) == 1 else None
        self._by_name: dict[str, dict[str, Source]] = defaultdict(dict)
        for source in sources:
            for name in (source.name, stem(source.slide.name)):
                self._by_name[name.lower()][source.name] = source

    def named(self, name: str) -> list[Source]:
        return list((self._by_name.get(name.lower()) or self._by_name.get(stem(name).lower(), {})).values())

    def find(self, file: InputFile) -> Source | None:
        """The image with the longest name that starts the file's; of several, the nearest."""
        for start in beginnings(file.name):
            if start in self._by_name:
                rivals = list(self._by_name[start].values())
                nearness = [len(commonpath([s.slide.name, file.name])) for s in rivals]
                return rivals[int(np.argmax(nearness))] if nearness.count(max(nearness)) == 1 else None
        return self.only

    def of(self, file: InputFile, *others: InputFile) -> Source:
        """By the name of `file`, or failing that of `others`."""
        if source := next(filter(None, map(self.find, (file, *others))), None):
            return source
        raise InputError(
            "It is not clear which image it belongs to.",
            "Start its name with that of the image, as in slide7_cells.csv for slide7.svs.",
            file=file.name,
        )


def _add_table(
    found: dict[str, _ImageAnnotations], file: InputFile, owners: _ImageIndex
) -> list[QualityWarning]:
    try:
        table = user_nuclei.read_points(file)
    except InputError as error:
        if error.code == "missing_column" and not owners.find(file):
            return [unused(file, "has no x and y columns")]
        raise
    parts, strays = [], 0
    if "image" in table.columns:
        for (image,), rows in table.group_by("image", maintain_order=True):
            named = owners.named(image or "")
            if len(named) == 1:
                parts.append((named[0], rows))
            else:
                strays += len(rows)
        if not parts and table["image"].n_unique() > 1:
            raise InputError(
                f"Its image column names none of the images, such as {str(table['image'][0])[:60]!r}.",
                "Write each image's file name there.",
                file=file.name,
            )
    for source, rows in parts or [(owners.of(file), table)]:
        found[source.name].points.append(
            user_nuclei.from_table(file.name, rows, source.slide.contents.origin)
        )
        found[source.name].point_ids = rows["id"].to_list() if "id" in rows.columns else None
    message = f"{strays:,} points of {file.name} name no one image of this sample, and were not used."
    return [QualityWarning(code="points_not_used", message=message)] if parts and strays else []


def _shapes_on(source: Source, file: InputFile) -> list[Shape]:
    """In the image's pixels. QuPath counts from the scanned area, and HoVer-Net at its own magnification."""
    shapes, scale, origin = read_shapes(file), 1.0, source.slide.contents.origin
    if annotation_format(file) != "json":
        return shapes
    if magnification := shapes[0].magnification:
        scale, origin = 2.0 ** round(np.log2(UM_PER_PX_AT_1X / source.um_per_px / magnification)), (0, 0)
    if scale == 1 and not any(origin):
        return shapes
    return [
        replace(s, geometry=shapely.transform(s.geometry, lambda xy: xy * scale + origin)) for s in shapes
    ]


def _add_shapes(
    own: _ImageAnnotations, file: InputFile, shapes: Sequence[Shape], source: Source, shapes_are: str
) -> list[QualityWarning]:
    if not shapes:
        return [unused(file, "holds no areas or points")]
    points = [shape for shape in shapes if shape.geometry.geom_type == "Point"]
    areas = [shape for shape in shapes if shape.geometry.geom_type != "Point"]
    cells, drawn = [s for s in areas if s.is_cell], [s for s in areas if not s.is_cell]
    if drawn and not cells and shapes_are != "regions":
        usual_um2 = np.median([shape.geometry.area for shape in drawn]) * source.um_per_px**2
        if shapes_are == "nuclei" or usual_um2 < LARGEST_USUAL_NUCLEUS_UM2:
            large = REGION_IN_NUCLEI * max(usual_um2, LARGEST_USUAL_NUCLEUS_UM2) / source.um_per_px**2
            cells = [s for s in drawn if s.geometry.area < large and not s.excludes]
            drawn = [s for s in drawn if s.geometry.area >= large]
    if drawn:
        own.areas += drawn
        own.areas_file = file.name
    if shapes_are == "regions":
        return [] if drawn else [unused(file, "holds no regions")]
    if cells:
        own.outlines.append(user_nuclei.from_shapes(file.name, cells))
    # Beside areas, a few points are landmarks, and would otherwise replace every nucleus.
    if points and (not areas or shapes_are == "nuclei" or len(points) >= MIN_POINTS_BESIDE_AREAS):
        own.points.append(user_nuclei.from_shapes(file.name, points))
    elif points:
        message = (
            f"The {len(points)} points of {file.name} were taken for landmarks. "
            "If they are nuclei, put them in a file of their own."
        )
        return [QualityWarning(code="points_not_used", message=message, source=source.name)]
    return []
