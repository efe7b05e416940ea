"""What is measured of animals, pairs, groups and bouts."""
