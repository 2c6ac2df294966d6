"""Writes archive.h5. It is a package of its own because both results and the engine use it."""
