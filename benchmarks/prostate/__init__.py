"""Benchmarks of the prostate analysis."""
