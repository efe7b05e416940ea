"""Image work that several analyses share."""
