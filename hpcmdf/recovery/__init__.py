"""Fit haloes whose history is known, and score the method (Deason et al. 2023, section 4)."""
