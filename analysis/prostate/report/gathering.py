"""What was measured of an examination, beside its lesions."""

from analysis.core.result import warnings_of
from analysis.prostate.inputs.study import OUTLINE, TITLES, Study
from analysis.prostate.model import Settings
from analysis.prostate.preprocessing.scan import Scan
from analysis.prostate.report.facts import Facts, ZoneMap
from analysis.prostate.report.quality import vendor_warnings
from analysis.prostate.report.viewer import Display


def facts_of(
    study: Study,
    scan: Scan,
    display: Display,
    settings: Settings,
    whole_gland_score: float | None,
    *,
    searches: bool,
) -> Facts:
    titles = TITLES | {OUTLINE: "Gland outline"}
    return Facts(
        gland_ml=scan.gland.ml,
        gland_ml_interval=scan.gland.ml_interval(scan.cut_off),
        peripheral_ml=scan.gland.peripheral_ml,
        diameters=scan.gland.diameters,
        zone_map=ZoneMap.of(display.grid.holding(display.zones)),
        origins={title: study.origins.get(role, "None") for role, title in titles.items()},
        series=study.series,
        warnings=[*study.warnings, *warnings_of(vendor_warnings(study.vendor, settings.vendors))],
        obstacles=scan.obstacles,
        volume_obstacle=scan.volume_obstacle,
        searched=scan.is_complete and searches,
        cohort=settings.cohort,
        threshold=settings.threshold,
        patient_curve=settings.patient_curve,
        risk_models=settings.risk_models,
        whole_gland_score=whole_gland_score,
    )
