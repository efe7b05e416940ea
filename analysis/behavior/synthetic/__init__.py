"""Synthetic animals, for the demo, tests and benchmarks."""
