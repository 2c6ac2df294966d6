"""`model: flexible`: galaxies of their own shapes, drawn from a fitted luminosity function."""
