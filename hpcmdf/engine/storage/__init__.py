"""The run's folder: saved units, checkpoints, claims, and the gather that makes the archive."""
