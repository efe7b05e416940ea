"""From the user's files to one typed shape."""
