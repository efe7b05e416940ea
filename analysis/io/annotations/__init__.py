"""Shapes and masks that people and programs draw on images."""
