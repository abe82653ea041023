"""Measures of samples against real data."""
