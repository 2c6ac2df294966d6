"""Counts the surviving satellites from incomplete surveys, by a census or a population fit."""
