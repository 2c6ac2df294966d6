"""Tests of the MDF fit on haloes whose progenitors are known (Deason et al., section 4)."""
