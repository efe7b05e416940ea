"""The gland and its zones."""
