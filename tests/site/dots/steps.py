import numpy as np
import polars as pl

from analysis.core.contract import Extraction, Inspection, Question
from analysis.core.figures import Figure, Series
from analysis.core.result import Assessment, Calibration, Column, Download, Measurement, QualityWarning
from analysis.io.table import TableColumn, read_table, write_table
from analysis.learn.intervals import wilson

LISTED = 200
COLUMNS = [TableColumn("size"), TableColumn("shade")]
THUMBNAIL = np.zeros((8, 8), np.uint8)


def features_of(dots, model):
    centre = float((model / "centre.txt").read_text()) if (model / "centre.txt").exists() else 5
    return np.column_stack([dots["size"] - centre, dots["shade"] - 5, np.ones(dots.height)])


def inspect(inputs, parameters):
    sources = {file.name: f"{read_table(file, COLUMNS).height} dots" for file in inputs}
    return Inspection(sources=sources, questions=[Question(parameter="um_per_px", message="How wide?")])


def extract(inputs, parameters, context):
    dots = pl.concat(read_table(file, COLUMNS).with_columns(source=pl.lit(file.name)) for file in inputs)
    context.progress("Counting", 0.5)
    features = features_of(dots, context.model)
    labels = np.where(dots["size"] >= parameters.cut_off, "large", "small")
    labels, confidence = context.relabel(features, labels, np.full(dots.height, 0.9))
    keys = [f"d{index}" for index in range(dots.height)]
    findings = dots.with_columns(
        key=pl.Series(keys), label=labels, confidence=confidence, x=np.arange(dots.height) + 1.0, y=2.0
    )
    write_table(findings, context.out / "dots.csv")
    listed = np.arange(min(LISTED, dots.height))
    scale = parameters.um_per_px
    return Extraction(
        findings=findings,
        columns=[Column(name="size", title="Size"), Column(name="shade", title="Shade")],
        listed=listed,
        thumbnails=[THUMBNAIL] * len(listed),
        features=features[listed],
        facts={},
        files=[Download(path="dots.csv", title="Dots")],
        calibration=[Calibration(parameter="um_per_px", value=scale, origin="user")] if scale else [],
    )


def summarize(findings, facts, parameters):
    total, large = findings.height, int((findings["label"] == "large").sum())
    share = Measurement(
        title="Large dots",
        value=100 * large / total if total else None,
        unit="%",
        interval=tuple(100 * bound for bound in wilson(large, total)),
        lower_limit=42,
        headline=True,
    )
    bars = Series(kind="bars", x=["small", "large"], y=[total - large, large])
    return Assessment(
        summary={"large": share, "count": Measurement(title="Dots", value=total, headline=True)},
        warnings=[QualityWarning(code="few", message="There are few dots.")] if total < 3 else [],
        figures=[Figure(key="sizes", title="Dots by size", series=[bars], headline=True)],
    )
