"""What is said and drawn of fits: figures, cautions and comparisons."""
