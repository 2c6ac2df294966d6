"""Read the accreted stars of a simulated halo, and the galaxies that they came from."""
