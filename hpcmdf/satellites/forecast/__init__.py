"""What planned surveys would find, according to a census or a population fit."""
