"""Decides what to add, and measures it honestly."""
