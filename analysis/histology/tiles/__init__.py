"""Running segmentation and features over every tile of a sample, and gathering the nuclei."""
