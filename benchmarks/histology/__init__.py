"""The histology benchmarks, and the recipe of the starter model."""
