"""The satellites that have been found, and the surveys that found them."""
