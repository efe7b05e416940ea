"""MRI volumes."""
