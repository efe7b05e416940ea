"""Learning that several analyses share."""
