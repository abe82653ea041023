"""Pixels in NumPy arrays: no data sets, no networks."""
