"""Models of the next step, and their simulation. Those that import torch need the `train` extra."""
