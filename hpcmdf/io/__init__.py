"""Readers of the file formats that several analyses take."""
