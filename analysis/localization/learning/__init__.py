"""Learning patterns from labels that describe whole images."""
