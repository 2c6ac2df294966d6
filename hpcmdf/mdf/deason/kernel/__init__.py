"""The compiled likelihood, and the Metropolis walk over the model's states."""
