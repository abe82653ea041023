"""One training loop, and the lessons that it runs."""
