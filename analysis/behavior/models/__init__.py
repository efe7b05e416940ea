"""Models of the next step, and their simulation. All but `inputs` and `facts` need the `train` extra."""
