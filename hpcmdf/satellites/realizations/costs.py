"""Estimates of a census's CPU seconds, for `hpcmdf check` and for the time left in a run.

The constants were measured on one core by benchmarks/satellites/census_speed.py.
"""

from collections.abc import Sequence
from pathlib import Path

BLOCK = 6e-4
"""The time to set up one block of pointings."""
SIZE_AVERAGE = 0.01
"""The time to average one survey's response over sizes."""
DRAWN_SATELLITE = 1.5e-8
"""The time to draw one satellite's errors."""


def reading(files: Sequence[Path]) -> float:
    return 0.002 + sum(0.03 + file.stat().st_size / 15e6 for file in files if file.is_file())


def newton(drawn: float, own: float, all_sharp: bool) -> float:
    """Return the time for one realization that draws `drawn` tracers from a host that has `own`."""
    return 3e-7 + drawn * (4e-9 if all_sharp else 6e-9) + max(0, drawn - own) * 15e-9


def tollerud(tracers: int, satellites: int, all_sharp: bool) -> float:
    """Return the time for one realization, which tests every tracer at each satellite's M_V."""
    return tracers * (2.5e-9 + satellites * (4e-11 if all_sharp else 1e-9))
