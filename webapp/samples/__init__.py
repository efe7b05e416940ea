"""Samples, resumable uploads and presets."""
