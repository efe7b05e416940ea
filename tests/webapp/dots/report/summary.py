from analysis.core.figures import Figure, Series
from analysis.core.result import Assessment, Measurement, QualityWarning
from analysis.stats.intervals import wilson


def summarize(findings, facts, parameters):
    total, large = findings.height, int((findings["label"] == "large").sum())
    share = Measurement(
        title="Large dots",
        value=100 * large / total if total else None,
        unit="%",
        note="" if total else "There are no dots.",
        interval=tuple(100 * bound for bound in wilson(large, total)),
        lower_limit=42,
        headline=True,
    )
    bars = Series(kind="bars", x=["small", "large"], y=[total - large, large])
    summary = {"large": share, "count": Measurement(title="Dots", value=total, headline=True)}
    if parameters.volume_ml:
        summary["volume"] = Measurement(
            title="Volume", value=parameters.volume_ml, unit="mL", lower_limit=1.4
        )
    return Assessment(
        summary=summary,
        warnings=[QualityWarning(code="few", message="There are few dots.")] if total < 3 else [],
        figures=[Figure(key="sizes", title="Dots by size", series=[bars], headline=True)],
    )
