"""Prostate MRI: from an examination to the gland, ranked lesions and their probabilities."""
