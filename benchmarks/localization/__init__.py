"""Benchmarks of protein localization, and the recipe of its starter model."""
