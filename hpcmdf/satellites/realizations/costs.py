"""Likely CPU seconds, as measured on one core by benchmarks/census_speed.py."""

from collections.abc import Sequence
from pathlib import Path

BLOCK = 6e-4
SIZE_AVERAGE = 0.015
"""To average one survey's response over sizes."""
DRAWN_SATELLITE = 5e-8
"""To draw one satellite's errors."""


def reading(files: Sequence[Path]) -> float:
    return 0.002 + sum(0.03 + file.stat().st_size / 15e6 for file in files if file.is_file())


def newton(drawn: float, own: float, plain: bool) -> float:
    """One realization. A plain sky has only cones with sharp edges."""
    return 4e-7 + drawn * (6e-9 if plain else 12e-9) + max(0, drawn - own) * 15e-9


def tollerud(tracers: int, satellites: int, plain: bool) -> float:
    return newton(tracers, tracers, plain) + tracers * satellites * (4e-10 if plain else 20e-10)
