"""What is measured of each field and cell."""
