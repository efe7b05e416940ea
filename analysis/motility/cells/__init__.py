"""All that is measured and decided about each cell: its motion, grade, pattern and features."""
