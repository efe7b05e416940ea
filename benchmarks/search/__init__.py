"""Search among a million findings."""
