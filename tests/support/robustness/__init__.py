"""Right, or withheld: what must not matter is changed, and each headline number is held to its right value.

Each analysis has a module here whose `cases(data)` lists its rows. The tests run the `quick` ones, and
`make bench ARGS=robustness` runs all.
"""
