"""Decides which unit runs next and where, and how far a run has come."""
