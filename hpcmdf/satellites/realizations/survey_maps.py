"""Converts the surveys to the arrays that the estimator reads: where they look and how deep.

`kernel.layout.Sky` describes each array.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from hpcmdf.core.work import Arrays
from hpcmdf.errors import InputError
from hpcmdf.satellites.realizations.kernel import layout
from hpcmdf.satellites.realizations.sizes import Sizes
from hpcmdf.satellites.surveys.responses import PIVOT_SIZE
from hpcmdf.satellites.surveys.sky import WHOLE_SKY
from hpcmdf.satellites.surveys.survey import Coverage

type Limits = tuple[float, float, float]
"""The brightest and faintest M_V that are extrapolated, and the outer radius in kpc."""
type Chance = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""A function from arrays of M_V and of kpc to the chance of detection, with a row for each M_V."""

_STEPS_PER_MAGNITUDE = 5
_NEAREST_KPC, _DISTANCES = 2, 56
"""The coarse grid on which a chance of detection is averaged over sizes."""


def mean_chance(coverage: Coverage, sizes: Sizes | None, limits: Limits) -> Chance:
    """Return a survey's chance of detection in its footprint, for the population's sizes."""
    if not (sizes and coverage.depends_on_size):
        return lambda m_v, kpc: coverage.efficiency(m_v[:, np.newaxis], kpc, np.array(PIVOT_SIZE))
    # The mean over sizes is costly but smooth, so it is taken on a coarse grid and interpolated.
    brightest, faintest, outer_radius = limits
    steps = int(np.ceil(_STEPS_PER_MAGNITUDE * (faintest - brightest)))
    magnitudes = np.linspace(brightest, faintest, steps + 1)
    distances = np.geomspace(_NEAREST_KPC, outer_radius, _DISTANCES)
    size = sizes.even_sample(magnitudes)[:, np.newaxis]
    table = coverage.efficiency(magnitudes[:, None, None], distances[:, None], size).mean(axis=2)
    return lambda m_v, kpc: (
        _weights(m_v, magnitudes) @ table @ _weights(np.log(kpc), np.log(distances)).T
    )


def _weights(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return the weights (columns) of linear interpolation between knots, at each value."""
    place = np.interp(values, knots, np.arange(len(knots)))
    return np.maximum(0, 1 - abs(place[:, np.newaxis] - np.arange(len(knots))))


def efficiency_table(
    coverages: Sequence[Coverage], chances: Sequence[Chance], limits: Limits
) -> np.ndarray:
    """Tabulate each survey's chance of detection by M_V and distance, as `Sky.efficiency`."""
    if all(coverage.survey.response.sharp for coverage in coverages):
        return np.zeros((0, 0), np.float32)
    brightest, faintest, outer_radius = limits
    m_v = layout.magnitude_grid(brightest, faintest).clip(max=faintest)
    tables = [chance(m_v, layout.distance_grid(outer_radius)) for chance in chances]
    # A tracer outside every footprint looks up the first column, and so is never seen.
    return np.hstack([np.zeros((len(m_v), 1)), *tables], dtype=np.float32)


def map_surveys(coverages: Sequence[Coverage]) -> Arrays:
    """Lay the surveys out as one rigid sky, turned so that the first one's axis is z."""
    z = coverages[0].axis
    x = np.cross([1.0, 0, 0] if abs(z[0]) < 0.9 else [0, 1.0, 0], z)
    x /= np.linalg.norm(x)
    frame = np.array([x, np.cross(z, x), z])

    cells = np.zeros((0, 0, 0), np.min_scalar_type(1 << (len(coverages) - 1)))
    if footprints := [(bit, c) for bit, c in enumerate(coverages) if not c.survey.is_cone]:
        directions = layout.cell_directions() @ frame
        cells = np.zeros(directions.shape[:-1], cells.dtype)
        for bit, coverage in footprints:
            cells |= _covered_cells(coverage, directions).astype(cells.dtype) << bit
    return {
        # A cone of the whole sky must hold every direction, whatever the rounding.
        "cones": np.array(
            [[*frame @ c.axis, c.cosine if c.cosine > -0.99999 else -2] for c in coverages], "f4"
        ),
        "depth": np.array([_depth(coverage) for coverage in coverages], np.float32),
        "layer": _layers(coverages, cells),
        "area": np.array([coverage.area for coverage in coverages], float),
        "cells": cells,
    }


def _depth(coverage: Coverage) -> tuple[float, float]:
    """Return (c, s), such that a sharp survey sees down to M_V = c - s log10(distance / kpc)."""
    if not coverage.survey.response.sharp:
        return np.nan, np.nan
    # Its reach is log10(R / kpc) = 3 - a M_V - b.
    a, b = coverage.survey.response.a_and_b
    return (3 - b) / a, 1 / a


def _layers(coverages: Sequence[Coverage], cells: np.ndarray) -> np.ndarray:
    """Sort the soft surveys into layers, and give each sharp survey -1.

    The kernel looks up a tracer's chance of detection once for each layer, so surveys that never
    overlap save time by sharing one. A footprint joins layer 0 unless it overlaps one already
    there. Every other soft survey has a layer to itself.
    """
    layers = np.full(len(coverages), -1)
    in_first = 0  # A bit for each survey in layer 0.
    for bit, coverage in enumerate(coverages):
        if not coverage.survey.response.sharp:
            if coverage.survey.is_cone or np.any(cells[cells & (1 << bit) > 0] & in_first):
                layers[bit] = max(layers.max(), 0) + 1
            else:
                layers[bit], in_first = 0, in_first | 1 << bit
    return layers if in_first else np.where(layers > 0, layers - 1, -1)  # No layer is left empty.


@cache
def _cell_areas() -> np.ndarray:
    """Return each cell's area in deg². On an octahedral map it goes as (|x| + |y| + |z|)³."""
    angles = abs(layout.cell_directions()).sum(axis=-1) ** 3
    return WHOLE_SKY * angles / angles.sum()


def _covered_cells(coverage: Coverage, directions: np.ndarray) -> np.ndarray:
    covered = coverage.covers(directions)
    if abs(_cell_areas()[covered].sum() / coverage.area - 1) > 0.05:
        raise InputError(
            f"The footprint of {coverage.survey.name} covers {coverage.area:.3g} deg², in patches"
            " too small for a map with half-degree cells. Give it as a cone of the same area."
        )
    return covered
