"""Finding tissue and nuclei, tile by tile."""
