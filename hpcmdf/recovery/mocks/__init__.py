"""Generated haloes, whose progenitors are known."""
