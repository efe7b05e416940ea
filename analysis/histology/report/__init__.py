"""What users read: the summary, its warnings, charts and files, and the viewer's data."""
