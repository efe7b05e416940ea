"""A model of the next step, and groups that move by it."""
