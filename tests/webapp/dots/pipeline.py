import numpy as np
import polars as pl

from analysis.core.contract import Extraction, Inspection, Question
from analysis.core.result import Calibration, Column, Download
from analysis.io.tables.layout import TableColumn
from analysis.io.tables.table import read_table, write_table
from tests.webapp.dots.report.facts import Facts
from tests.webapp.dots.report.summary import summarize as summarize

LISTED = 200
COLUMNS = [TableColumn("size"), TableColumn("shade")]
THUMBNAIL = np.zeros((8, 8), np.uint8)


def read_dots(inputs):
    dots = pl.concat(read_table(file, COLUMNS).with_columns(source=pl.lit(file.name)) for file in inputs)
    return dots.with_columns(x=np.arange(dots.height) + 1.0, y=2.0)


def labels_of(dots, parameters):
    return np.where(dots["size"] >= parameters.cut_off, "large", "small")


def features_of(dots, model):
    centre = float((model / "centre.txt").read_text()) if (model / "centre.txt").exists() else 5
    return np.column_stack([dots["size"] - centre, dots["shade"] - 5, np.ones(dots.height)])


def inspect(inputs, parameters):
    sources = {file.name: f"{read_table(file, COLUMNS).height} dots" for file in inputs}
    return Inspection(sources=sources, questions=[Question(parameter="um_per_px", message="How wide?")])


def extract(inputs, parameters, context):
    dots = read_dots(inputs).filter(pl.col("size") >= parameters.min_size)
    context.progress("Counting", 0.5)
    features = features_of(dots, context.model)
    labels, confidence = context.relabel(features, labels_of(dots, parameters), np.full(dots.height, 0.9))
    keys = [f"d{index}" for index in range(dots.height)]
    findings = dots.with_columns(key=pl.Series(keys, dtype=pl.String), label=labels, confidence=confidence)
    write_table(findings, context.out / "dots.csv")
    listed = np.arange(min(LISTED, dots.height))
    scale = parameters.um_per_px
    return Extraction(
        findings=findings,
        columns=[Column(name="size", title="Size"), Column(name="shade", title="Shade")],
        listed=listed,
        thumbnails=[THUMBNAIL] * len(listed),
        features=features[listed],
        facts=Facts(),
        files=[Download(path="dots.csv", title="Dots")],
        calibration=[Calibration(parameter="um_per_px", value=scale, origin="user")] if scale else [],
    )
