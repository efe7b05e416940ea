"""What the people who run an installation need: health, metrics, queues and backups."""
