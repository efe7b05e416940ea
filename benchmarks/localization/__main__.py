"""Measures every figure of the docs but robustness. `benchmarks.localization.learning` is run on its own."""

from benchmarks.localization import calls, outlines, ratios, speed
from benchmarks.publishing import publish

worst = max((one.count_error()[0] for one in outlines.main() if one.by_twin), key=abs)
called, right = calls.main()[:2]
publish(
    "localization/error",
    f"Cell count {abs(worst):.0%} {'low' if worst < 0 else 'high'} on the worst "
    f"unseen microscope; on everyday Atlas fields {called.value:.0%} of cells get a pattern, "
    f"{right.value:.0%} of them rightly",
)
ratios.main()
speed.main()
