"""Named sets of samples, and their reports."""
