"""Fits the satellites' magnitudes, radii and sizes through the surveys' selection functions."""
