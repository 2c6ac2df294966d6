"""Generated stars, whose progenitors are known."""
