"""The rest of WHO 2021's basic examination, as the lab typed it in, with its limits and flags."""

from collections.abc import Iterator
from datetime import datetime

from analysis.core.result import Measurement
from analysis.motility.parameters import MotilityParameters

# WHO 2021: fifth centiles of fertile men.
TOTAL_MOTILITY, PROGRESSIVE_MOTILITY, VITALITY, NORMAL_FORMS = 42, 30, 54, 4  # %
CONCENTRATION, TOTAL_COUNT, VOLUME = 16, 39, 1.4  # million/mL, million, mL
# Its consensus values, and the conditions that it asks for.
MIN_PH, MAX_ROUND_CELLS = 7.2, 1.0
ABSTINENCE_DAYS = (2, 7)
MAX_MINUTES = 60  # from collection, both to liquefaction and to filming
BODY_TEMPERATURE = 37


def measurements(parameters: MotilityParameters) -> dict[str, Measurement]:
    def moment(title: str, value: datetime | None) -> Measurement:
        return Measurement(title=title, value=value.strftime("%Y-%m-%d %H:%M %Z").strip() if value else None)

    def entered(
        title: str, value: float | str | None, unit: str = "", limit: float | None = None, note: str = ""
    ) -> Measurement:
        return Measurement(title=title, value=value, unit=unit, lower_limit=limit, note=note)

    minutes = parameters.minutes_to_filming
    summary = {
        "collected_at": moment("Collected", parameters.collected_at),
        "filmed_at": moment("Filmed", parameters.filmed_at),
        "minutes_to_filming": Measurement(title="Collection to filming", value=minutes, unit="min", digits=0),
        "temperature": entered("Temperature", parameters.temperature_c, "°C"),
        "abstinence_days": entered(
            "Abstinence",
            parameters.abstinence_days,
            "days",
            note="WHO asks for {} to {}.".format(*ABSTINENCE_DAYS),
        ),
        "volume": entered("Volume", parameters.volume_ml, "mL", VOLUME),
        "liquefaction_min": entered(
            "Liquefaction", parameters.liquefaction_min, "min", note=f"Expected within {MAX_MINUTES}."
        ),
        "viscosity": entered("Viscosity", parameters.viscosity),
        "ph": entered("pH", parameters.ph, limit=MIN_PH),
        "vitality": entered("Vitality", parameters.vitality, "%", VITALITY),
        "normal_forms": entered("Normal forms", parameters.normal_forms, "%", NORMAL_FORMS),
        "round_cells": entered(
            "Round cells", parameters.round_cells, "million/mL", note=f"Expected under {MAX_ROUND_CELLS:g}."
        ),
    }
    return {name: measurement for name, measurement in summary.items() if measurement.value is not None}


def flags(parameters: MotilityParameters, motility: Measurement | None) -> Iterator[tuple[str, str]]:
    """Codes and messages, for what a lower limit beside the figure cannot say."""
    if (minutes := parameters.minutes_to_filming) and minutes > MAX_MINUTES:
        yield (
            "late_filming",
            f"The sample was filmed {minutes:.0f} minutes after collection, and motility falls with time. "
            f"Film within {MAX_MINUTES} minutes.",
        )
    if parameters.temperature_c is not None and abs(parameters.temperature_c - BODY_TEMPERATURE) > 1:
        yield (
            "temperature",
            f"The sample was at {parameters.temperature_c:g} °C, but the grades are meant for "
            f"{BODY_TEMPERATURE} °C. Use a warmed stage.",
        )
    fewest, most = ABSTINENCE_DAYS
    if (days := parameters.abstinence_days) is not None and not fewest <= days <= most:
        yield (
            "abstinence",
            f"Abstinence was {days:g} days, and the reference limits hold for {fewest} to {most}. "
            "Repeat the test within that range.",
        )
    if (minutes := parameters.liquefaction_min or 0) > MAX_MINUTES:
        yield (
            "slow_liquefaction",
            f"The sample took {minutes:g} minutes to liquefy, which is over {MAX_MINUTES}. "
            "Motility may read low; note any treatment that it was given.",
        )
    if parameters.viscosity == "high":
        yield (
            "high_viscosity",
            "The sample is viscous, so it mixes badly and slows its cells. Film more fields.",
        )
    if (cells := parameters.round_cells or 0) >= MAX_ROUND_CELLS:
        yield "round_cells", f"There are {cells:g} million round cells a mL. Test how many are leukocytes."
    if (
        parameters.vitality is not None
        and motility
        and motility.interval
        and parameters.vitality < motility.interval[0]
    ):
        yield (
            "vitality_below_motility",
            f"Vitality is {parameters.vitality:g}%, yet {motility.value:.0f}% of the cells move, and a dead "
            "cell cannot. Check both.",
        )
