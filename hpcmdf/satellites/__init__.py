"""The total count of surviving satellites from incomplete surveys (Newton et al. 2018)."""
