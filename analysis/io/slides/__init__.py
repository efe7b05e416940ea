"""Whole slides, and plain images read as slides."""
