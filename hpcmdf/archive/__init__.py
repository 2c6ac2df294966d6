"""Reads and writes archive.h5, and turns its contents into result objects."""
