"""Many samples as one study: its design, statistics and report, for the command and the site alike."""
