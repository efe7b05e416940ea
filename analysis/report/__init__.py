"""A result as people read it: the parts that the site and the stand-alone report share."""
