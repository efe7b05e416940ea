"""Drawn protein patterns and drawn cells, for training the starter and for the demo."""
