"""Finding heads: a small network proposes them in every frame, and a larger one judges them."""
