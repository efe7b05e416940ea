"""Files to download: the table of nuclei, instance masks, and GeoJSON that QuPath opens."""

from collections.abc import Sequence

import polars as pl

from analysis.core.contract import Context
from analysis.core.result import Download
from analysis.histology.features.cluster_facts import ClusterFacts
from analysis.histology.inputs.centres import CENTRES_FILE
from analysis.histology.report.columns import CSV_COLUMNS
from analysis.histology.report.geojson import export_compartments, export_geojson
from analysis.histology.report.instance_mask import export_mask
from analysis.histology.tiles.jobs import SegmentedImage
from analysis.io.tables.table import write_table
from analysis.vision.tiling import map_in_order

MAX_UNPACKED_NUCLEI = 20_000  # about 10 MB of GeoJSON; a larger file is gzipped


def write_downloads(
    findings: pl.DataFrame, images: Sequence[SegmentedImage], clusters: ClusterFacts, context: Context
) -> list[Download]:
    table = findings.rename({"label": "type"})
    names = [column.name for column in CSV_COLUMNS["nuclei.csv"] if column.name in table.columns]
    write_table(table.select(names), context.out / "nuclei.csv")
    downloads = [Download(path="nuclei.csv", title="Every nucleus")]
    if clusters.k:
        downloads.append(Download(path=CENTRES_FILE, title="Cluster centres, to upload with another sample"))
    (context.out / "masks").mkdir(exist_ok=True)
    workers = min(context.threads, len(images))

    def export(image: SegmentedImage) -> list[Download]:
        name, threads = image.source.name, context.threads // workers
        mask = Download(path=f"masks/{name}_nuclei.tif", title=f"{name}: instance mask")
        ending = ".gz" if len(image.table) > MAX_UNPACKED_NUCLEI else ""
        outlines = Download(path=f"masks/{name}_nuclei.geojson{ending}", title=f"{name}: outlines for QuPath")
        export_mask(context.out / mask.path, image, threads)
        export_geojson(context.out / outlines.path, image, threads)
        if not image.compartments:
            return [mask, outlines]
        nests = Download(
            path=f"masks/{name}_compartments.geojson", title=f"{name}: nests and stroma for QuPath"
        )
        export_compartments(context.out / nests.path, image.compartments, image.source.slide.contents.origin)
        return [mask, outlines, nests]

    return downloads + [file for files in map_in_order(export, images, workers) for file in files]
