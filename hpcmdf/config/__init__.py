"""Turns a YAML file into validated settings, and those into a campaign to compute."""
