"""Calling each cell's pattern."""
