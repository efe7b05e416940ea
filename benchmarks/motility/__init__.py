"""Motility against trackpy and the published method: `python -m benchmarks.motility [PART]...`."""
