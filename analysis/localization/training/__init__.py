"""Fitting and evaluate a model. Modules that import torch need the `train` extra."""
