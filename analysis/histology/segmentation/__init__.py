"""Finding tissue and nuclei."""
