"""Writes archive.h5. It lies below both the results and the engine, since both write archives."""
