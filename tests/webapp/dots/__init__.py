"""A tiny synthetic analysis, which shows that the site needs to know nothing of an analysis.

Each row of a table is a finding. The machine calls it large from a size of 5, and sees its size and shade.
"""
