"""Fitting and scoring a model. Modules that import torch need the `train` extra."""
