"""The queue, the runner and the scheduler."""
