"""Generators. Each has one file, and one line in `registry`."""
