"""The surveys as the arrays that the kernel reads."""

from collections.abc import Sequence

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.satellites.realizations import grids
from hpcmdf.satellites.surveys.coverage import Coverage
from hpcmdf.satellites.surveys.responses import Sizes
from hpcmdf.satellites.surveys.sky import WHOLE_SKY


def efficiency_tables(
    coverages: Sequence[Coverage],
    sizes: Sizes | None,
    brightest: float,
    faintest: float,
    outer_radius: float,
) -> np.ndarray:
    """Each survey's chance of detection by magnitude and distance, unless all edges are sharp."""
    if all(coverage.survey.response.sharp for coverage in coverages):
        return np.ones((0, 0, 0), np.float32)
    m_v, distances = grids.magnitude_grid(brightest, faintest), grids.distance_grid(outer_radius)
    tables = np.ones((len(coverages), len(m_v), len(distances)), np.float32)
    for table, coverage in zip(tables, coverages, strict=True):
        if not coverage.survey.response.sharp:
            table[:] = coverage.chance(m_v.clip(max=faintest)[:, np.newaxis], distances, sizes)
    return tables


def _mapped(coverage: Coverage, directions: np.ndarray) -> np.ndarray:
    covered = coverage.covers(directions)
    # On the octahedron, a cell's solid angle goes as the cube of |x| + |y| + |z|.
    angles = abs(grids.cell_directions()).sum(axis=-1) ** 3
    area = WHOLE_SKY * angles[covered].sum() / angles.sum()
    if abs(area / coverage.area - 1) > 0.05:
        raise InputError(
            f"{coverage.survey.footprint} covers {coverage.area:.3g} square degrees, in patches too"
            " small for a map with half-degree cells. Give that survey as a cone of the same area."
        )
    return covered


def lay_out(coverages: Sequence[Coverage]) -> dict[str, np.ndarray]:
    """The surveys as one rigid sky, turned so that the first one's axis is z."""
    z = coverages[0].axis
    x = np.cross([1.0, 0, 0] if abs(z[0]) < 0.9 else [0, 1.0, 0], z)
    x /= np.linalg.norm(x)
    frame = np.array([x, np.cross(z, x), z])
    responses = [coverage.survey.response for coverage in coverages]

    cells = np.zeros((0, 0, 0), np.min_scalar_type(1 << (len(coverages) - 1)))
    if any(not coverage.survey.is_cone for coverage in coverages):
        directions = grids.cell_directions() @ frame
        cells = np.zeros(directions.shape[:-1], cells.dtype)
        for bit, coverage in enumerate(coverages):
            if not coverage.survey.is_cone:
                cells[_mapped(coverage, directions)] |= 1 << bit

    everywhere = (0, -6)
    return {
        "cones": np.array([[*frame @ c.axis, c.cosine] for c in coverages], np.float32),
        "reach": np.array([r.reach if r.sharp else everywhere for r in responses], np.float32),
        "area": np.array([coverage.area for coverage in coverages], float),
        "cells": cells,
    }
