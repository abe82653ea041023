"""The models that stand in for the user's own, to measure what synthetic data is worth."""
