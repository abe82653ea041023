"""Waveforms in NumPy arrays of (..., samples, channels): no data sets, no networks."""
