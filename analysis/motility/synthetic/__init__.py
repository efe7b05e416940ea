"""Synthetic cells, for training, the demo and tests."""
