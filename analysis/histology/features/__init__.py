"""Measuring, typing and clustering nuclei."""
