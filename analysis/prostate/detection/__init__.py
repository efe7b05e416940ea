"""Finding and scoring lesions."""
