"""ADC and high b-value images, computed where the scanner gave none."""

from collections.abc import Mapping

import numpy as np

from analysis.io.mri.volume import Volume

HIGH_B = 1400
MAX_B_FOR_ADC = 1000  # past it, the signal no longer decays as one exponential
MIN_B_RANGE = 300
TYPICAL_ADC = 1200  # of a gland, in the standard unit of 1e-6 mm²/s


def b_values_for_adc(b_values: list[int]) -> list[int]:
    """None, where these cannot give an ADC."""
    for chosen in ([b for b in b_values if b <= MAX_B_FOR_ADC], b_values):
        if chosen and max(chosen) - min(chosen) >= MIN_B_RANGE:
            return sorted(chosen)
    return []


def fit_adc(images: Mapping[int, Volume]) -> Volume:
    """The least-squares slope of log signal against b."""
    b_values = b_values_for_adc(list(images))
    grid = images[b_values[0]]
    signals = np.array([images[b].onto(grid).data for b in b_values])
    floor = 1e-3 * np.percentile(signals[0], 99) + 1e-12
    centred = np.array(b_values) - np.mean(b_values)
    slope = np.tensordot(centred / (centred @ centred), np.log(signals.clip(floor)), 1)
    return grid.holding((-1e6 * slope).clip(0, 4000).astype(np.float32))


def at_high_b(image: Volume, b: int, adc: Volume) -> Volume:
    return image.holding(image.data * np.exp(-1e-6 * (HIGH_B - b) * adc.onto(image).data.clip(0)))


def in_standard_unit(adc: Volume) -> Volume:
    """Headers misstate the unit, but units differ by powers of ten and tissue does not."""
    rows, columns = (slice(n // 3, n - n // 3) for n in adc.data.shape[1:])
    middle = adc.data[:, rows, columns]
    if not (middle > 0).any():
        return adc
    typical = float(np.percentile(middle[middle > 0], 70))
    return adc.holding(adc.data * np.float32(10.0 ** round(np.log10(TYPICAL_ADC / typical))))
