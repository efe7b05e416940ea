"""The units that cells are measured in: µm and seconds, or pixels where there is no calibration."""

from analysis.motility.parameters import MotilityParameters

# Without a capture rate, whatever is defined over a second is taken over this many frames.
FRAMES_FOR_A_SECOND = 50


def units(parameters: MotilityParameters) -> tuple[float, float]:
    """Length for a pixel, and frames for a second. Without both, lengths stay in pixels."""
    if parameters.um_per_px and parameters.fps:
        return parameters.um_per_px, parameters.fps
    return 1.0, parameters.fps or FRAMES_FOR_A_SECOND
