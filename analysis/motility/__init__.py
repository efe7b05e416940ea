"""Sperm motility: tracks, kinematics, WHO grades and swimming patterns from video."""
