"""Torch modules only: no files and no loops. Images are (count, channels, height, width) from -1 to 1."""
