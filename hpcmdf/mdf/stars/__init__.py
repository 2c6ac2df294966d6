"""Reads, selects, generates and compresses the stars of a fit."""
