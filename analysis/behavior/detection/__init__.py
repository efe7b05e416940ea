"""Finding the animals in each frame."""
