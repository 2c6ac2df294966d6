"""Runs units of work on a pool and keeps their results. It knows no astronomy."""
