"""Bringing the three sequences into one place, and onto scales that all scanners share."""
