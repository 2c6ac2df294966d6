"""Likely CPU seconds, as measured on one core by benchmarks/census_speed.py."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

STARTUP = 0.6
"""To import numba and load the compiled kernel."""
BLOCK = 2e-4
SIZE_AVERAGE = 0.05
"""To average one survey's response over sizes."""
DRAWN_SATELLITE = 5e-8
"""To draw one satellite's errors."""


def reading(files: Sequence[Path]) -> float:
    return 0.005 + sum(0.01 + file.stat().st_size / 15e6 for file in files if file.is_file())


def newton(tracers_dealt: float, plain: bool) -> float:
    """One realization. A plain sky has only cones with sharp edges."""
    return 3e-7 + tracers_dealt * (7e-9 if plain else 12e-9)


def tollerud(tracers: int, satellites: int, plain: bool) -> float:
    return newton(tracers, plain) + tracers * satellites * (5e-10 if plain else 15e-10)
