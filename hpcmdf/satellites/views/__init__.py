"""The figures, cautions and report sections of a satellite count."""
