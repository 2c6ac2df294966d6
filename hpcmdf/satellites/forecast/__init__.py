"""What planned surveys would find, from the result of either method."""
