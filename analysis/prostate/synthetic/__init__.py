"""A synthetic pelvis, for the demo and tests."""
