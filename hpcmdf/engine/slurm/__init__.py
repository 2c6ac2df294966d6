"""Submits campaigns to SLURM, and keeps them going."""
