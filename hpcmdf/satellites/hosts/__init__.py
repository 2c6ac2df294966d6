"""The simulated or synthetic haloes whose subhaloes stand for satellites."""
