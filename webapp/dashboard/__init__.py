"""Figures across samples."""
