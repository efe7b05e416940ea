"""Intervals, and the statistics of studies."""
