"""Animal behavior: tracking a group, measuring it, learning its rules and simulating it."""
