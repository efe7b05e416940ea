"""Find, type, measure and cluster the nuclei of H&E slides."""
