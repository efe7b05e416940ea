"""Submitting, listing and importing samples."""
