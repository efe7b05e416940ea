"""Drawing the demo's tissue."""
