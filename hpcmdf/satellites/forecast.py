"""Tabulates, during a run, what planned surveys could find that past ones have missed.

A run stores the chance that a satellite is a new find, on a grid of magnitude, distance and size.
`result.SatelliteCounts` later multiplies that by its own population to forecast the number of
finds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hpcmdf.core.work import Arrays, Dataset
from hpcmdf.satellites.observed.catalogue import has_position
from hpcmdf.satellites.observed.sample import SatelliteSample, assumed_sizes, chance_to_see
from hpcmdf.satellites.surveys.survey import Coverage, best_chance, regions

type Axis = Literal["m_v", "distance", "size"]

UNITS: dict[Axis, str] = {"m_v": "mag", "distance": "kpc", "size": "pc"}
TOGETHER = "together"
"""The name of all the planned surveys as one, when there are several."""

FORECAST_DATASETS = {
    "forecast_name": Dataset("", "Each planned survey and, if there are several, all together"),
    "forecast_area": Dataset("deg2", "The area of each planned survey"),
    "forecast_m_v": Dataset("mag", "The edges in M_V of the forecast's cells"),
    "forecast_distance": Dataset("kpc", "Their edges in distance from the Sun"),
    "forecast_size": Dataset("pc", "Their edges in half-light radius"),
    "forecast_missed": Dataset("", "The chance that past surveys missed a satellite, by cell"),
    "forecast_new": Dataset("", "The chance that they missed it and a planned survey finds it"),
    "forecast_known": Dataset(
        "", "The M_V, distance in kpc and size in pc of each known satellite"
    ),
    "forecast_known_used": Dataset("", "Whether the count used that satellite"),
    "forecast_known_seen": Dataset("", "The chance that each planned survey (rows) sees it"),
}


@dataclass(frozen=True)
class Grid:
    """The edges of cells in M_V, distance from the Sun in kpc, and half-light radius in pc."""

    m_v: np.ndarray
    distance: np.ndarray
    size: np.ndarray

    def centres(self) -> tuple[np.ndarray, ...]:
        """Return the cells' centres, as three arrays that broadcast to the grid's shape."""
        geometric = (np.sqrt(edges[1:] * edges[:-1]) for edges in (self.distance, self.size))
        return np.ix_((self.m_v[1:] + self.m_v[:-1]) / 2, *geometric)

    def share_inside(self, bounds: np.ndarray) -> np.ndarray:
        """Return the share of each cell that lies in a range (columns) on each axis (rows)."""
        shares = [
            np.diff(edges.clip(*limits)) / np.diff(edges)
            for edges, limits in zip((self.m_v, self.distance, self.size), bounds, strict=True)
        ]
        return np.einsum("m,d,s->mds", *shares)


def forecast_arrays(
    past: Sequence[Coverage],
    planned: Sequence[Coverage],
    sample: SatelliteSample,
    limits: tuple[float, float, float],
) -> Arrays:
    """Return the arrays of `FORECAST_DATASETS`, or none if no survey is planned.

    `past` are the surveys that found the sample. `limits` are the brightest and faintest M_V at
    which satellites may be undiscovered, and their greatest distance in kpc.
    """
    if not planned:
        return {}
    brightest, faintest, farthest = limits
    grid = Grid(
        np.linspace(brightest, faintest, 1 + int(np.ceil(4 * (faintest - brightest)))),
        np.geomspace(2, farthest, 65),
        np.geomspace(1, 10_000, 33),
    )
    centres = grid.centres()
    coverages = [*past, *planned]
    shape = np.broadcast_shapes(*(axis.shape for axis in centres))
    by_cell = [np.broadcast_to(coverage.efficiency(*centres), shape) for coverage in coverages]
    covering, region = regions(coverages)

    def sky_mean(chances: Sequence[np.ndarray], surveys: np.ndarray) -> np.ndarray:
        """Return the chance, averaged over the sky, that any of the marked surveys finds one."""
        distinct, group = np.unique(covering & surveys, axis=0, return_inverse=True)
        parts = zip(np.bincount(group[region]) / len(region), distinct, strict=True)
        return np.asarray(sum(share * best_chance(chances, row) for share, row in parts))

    is_past = np.arange(len(coverages)) < len(past)
    forecasts = list(np.eye(len(coverages), dtype=bool)[~is_past])
    names = [coverage.survey.name for coverage in planned]
    known = np.concatenate([sample.satellites, sample.left_out])
    measured = known["m_v"], known["distance"], assumed_sizes(known)
    seen = [chance_to_see(coverage, known) for coverage in planned]
    if len(planned) > 1:
        forecasts.append(~is_past)
        names.append(TOGETHER)
        # A satellite with no position may lie in any of the footprints.
        anywhere = sky_mean([coverage.efficiency(*measured) for coverage in coverages], ~is_past)
        seen.append(np.where(has_position(known), np.max(seen, 0), anywhere))
    already = sky_mean(by_cell, is_past)
    new = [sky_mean(by_cell, is_past | surveys) - already for surveys in forecasts]
    return {
        "forecast_name": np.array([name.encode() for name in names]),
        "forecast_area": np.array([coverage.area for coverage in planned]),
        **{f"forecast_{axis}": getattr(grid, axis) for axis in UNITS},
        "forecast_missed": (1 - already).astype(np.float32).clip(0),
        "forecast_new": np.array(new, np.float32).clip(0),
        "forecast_known": np.column_stack(measured),
        "forecast_known_used": np.arange(len(known)) < len(sample.satellites),
        "forecast_known_seen": np.array(seen) * known["p_galaxy"],
    }
