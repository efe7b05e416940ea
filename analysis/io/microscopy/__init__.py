"""Fluorescence images."""
