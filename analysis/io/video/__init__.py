"""Videos, TIFF stacks and numbered images, as streams of frames."""
