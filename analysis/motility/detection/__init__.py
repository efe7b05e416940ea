"""Finding heads: a heatmap detector proposes them in every frame, and a patch classifier scores them."""
