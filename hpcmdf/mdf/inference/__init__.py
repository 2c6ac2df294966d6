"""Runs the replicas of a fit, and judges and joins them."""
