"""The queue, the runner and the sweeper."""
