"""The time of every path through the product."""
