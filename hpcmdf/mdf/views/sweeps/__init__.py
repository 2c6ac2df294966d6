"""What a sweep of fits shows as a whole: evidence, calibration and forecasts."""
