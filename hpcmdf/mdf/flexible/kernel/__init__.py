"""The flexible model's compiled prior, likelihood and Metropolis walk."""
