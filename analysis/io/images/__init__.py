"""What slides, fluorescence images and masks share: telling formats, and pixel sizes."""
