"""Turns an archive, or a run's folder, back into result objects."""
