"""Training from corrections, and putting a model to use."""
