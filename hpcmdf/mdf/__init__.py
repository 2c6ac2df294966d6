"""Destroyed dwarfs from a metallicity distribution (Deason, Koposov et al. 2023)."""
