"""Finding nuclei, and the cells around them."""
