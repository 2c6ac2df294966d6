"""Read hosts and their subhaloes from a halo finder's catalogue."""
