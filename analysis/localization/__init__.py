"""Protein localization: the pattern of a protein in each cell of a fluorescence field."""
