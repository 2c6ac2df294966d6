"""`model: flexible`, in which each galaxy's MDF and the luminosity function are both fitted."""
