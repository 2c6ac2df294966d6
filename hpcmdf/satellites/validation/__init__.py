"""Mock surveys of a known population, to measure the estimators' bias and coverage."""
