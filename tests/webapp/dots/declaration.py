from analysis.core.contract import Analysis
from analysis.core.labels import Label
from analysis.core.name_clues import by_clues
from analysis.core.parameters import Parameters, parameter


class DotParameters(Parameters):
    um_per_px: float | None = parameter(
        None, "Scale", "A pixel's width.", unit="µm/px", section="Microscope", gt=0
    )
    cut_off: float = parameter(5.0, "Cut-off", "The size from which a dot is large.")
    min_size: float = parameter(0.0, "Smallest dot", "Smaller ones are not found.")
    volume_ml: float | None = parameter(
        None, "Volume", "Of the specimen.", unit="mL", section="Sample", summary_only=True
    )


ANALYSIS = Analysis(
    name="dots",
    title="Dots",
    version="1",
    package="tests.webapp.dots",
    description="Counts dots.",
    accepts="Tables of size and shade.",
    parameters=DotParameters,
    training_parameters=Parameters,
    finding="dot",
    findings="dots",
    labels=(Label("small", "Small", "#0072b2"), Label("large", "Large", "#e69f00")),
    learns_from_archive="Finds the usual size, from samples whose outcome is small or large.",
    recognises=by_clues({"dots": 1.0}),
)
