"""How many satellites planned surveys would find, beyond those that are already known.

A run stores the chance that a satellite is a new find, on a grid of magnitude, distance and size. A
result draws the number of such finds from its own population. That number includes known satellites
that the count did not use, so those that the planned survey would see are subtracted.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from hpcmdf.core.captions import captioned
from hpcmdf.core.counts import percentiles
from hpcmdf.core.result import Result
from hpcmdf.core.work import Arrays, Dataset
from hpcmdf.errors import InputError, did_you_mean
from hpcmdf.satellites.observed.sample import SatelliteSample, assumed_sizes
from hpcmdf.satellites.surveys.coverage import Coverage, best_chance, regions
from hpcmdf.satellites.surveys.sky import WHOLE_SKY, unit_vectors

if TYPE_CHECKING:
    from astropy.table import Table

type Axis = Literal["m_v", "distance", "size"]
type Range = tuple[Any, Any] | None

UNITS: dict[Axis, str] = {"m_v": "mag", "distance": "kpc", "size": "pc"}
TOGETHER = "together"
"""The name of all the planned surveys as one, when there are several."""

_BIN_EDGES: dict[Axis, Sequence[float]] = {
    "m_v": (-8, -6, -4, -2),
    "distance": (50, 100, 150, 200, 250, 400, 600, 1000),
    "size": (10, 30, 100, 300, 1000),
}

DATASETS = {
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


def prepare(
    past: Sequence[Coverage],
    planned: Sequence[Coverage],
    sample: SatelliteSample,
    limits: tuple[float, float, float],
) -> Arrays:
    """Return the arrays of `DATASETS`, or none if no survey is planned.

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
    chances = [np.float32(1) * coverage.efficiency(*centres) for coverage in coverages]
    covering, region = regions(coverages)
    shape = np.broadcast_shapes(*(axis.shape for axis in centres))

    def found_by(surveys: np.ndarray) -> np.ndarray:
        distinct, group = np.unique(covering & surveys, axis=0, return_inverse=True)
        shares = np.bincount(group[region]) / len(region)
        parts = (
            share * best_chance(chances, row) for share, row in zip(shares, distinct, strict=True)
        )
        return np.broadcast_to(sum(parts), shape)

    is_past = np.arange(len(coverages)) < len(past)
    forecasts = list(np.eye(len(coverages), dtype=bool)[~is_past])
    names = [coverage.survey.name for coverage in planned]
    known = np.concatenate([sample.satellites, sample.left_out])
    seen = [_chance_to_see(coverage, known) for coverage in planned]
    if len(planned) > 1:
        forecasts, names, seen = (
            [*forecasts, ~is_past],
            [*names, TOGETHER],
            [*seen, np.max(seen, 0)],
        )
    already = found_by(is_past)
    new = np.array([found_by(is_past | surveys) - already for surveys in forecasts], np.float32)
    return {
        "forecast_name": np.array([name.encode() for name in names]),
        "forecast_area": np.array([coverage.area for coverage in planned]),
        **{f"forecast_{axis}": getattr(grid, axis) for axis in UNITS},
        "forecast_missed": (1 - already).astype(np.float32).clip(0),
        "forecast_new": new.clip(0),
        "forecast_known": np.c_[known["m_v"], known["distance"], assumed_sizes(known)],
        "forecast_known_used": np.arange(len(known)) < len(sample.satellites),
        "forecast_known_seen": np.array(seen),
    }


def _chance_to_see(coverage: Coverage, known: np.ndarray) -> np.ndarray:
    """Return the chance that each known satellite is a galaxy that this survey would see.

    A satellite with no position is taken to be anywhere on the sky.
    """
    inside = np.full(len(known), coverage.area / WHOLE_SKY)
    if (placed := np.isfinite(known["ra"] + known["dec"])).any():
        inside[placed] = coverage.covers(unit_vectors(known["ra"][placed], known["dec"][placed]))
    chance = coverage.efficiency(known["m_v"], known["distance"], assumed_sizes(known))
    return inside * chance * known["p_galaxy"]


class Forecasts(Result):
    """The forecasts of a result whose group "observed" holds the arrays of `prepare`."""

    @abstractmethod
    def _draw_new(self, grid: Grid, chance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw the number of finds in each draw of the result, given each cell's chance of one."""

    def _forecast(self, name: str) -> np.ndarray:
        if f"observed/forecast_{name}" not in self.data:
            raise InputError("This result has no forecast. Run it with, say, forecast='lsst'.")
        return self.data[f"observed/forecast_{name}"][()]

    @cached_property
    def forecast_grid(self) -> Grid:
        """The cells over which forecasts are summed."""
        return Grid(*map(self._forecast, UNITS))

    @property
    def forecast_names(self) -> list[str]:
        """The planned surveys and, if there are several, "together"."""
        if "new" in self.data:
            return [self.settings["forecast"]["name"]]
        stored = self.data.get("observed/forecast_name", np.empty(0))
        return [name.decode() for name in stored[()]]

    @property
    def n_known(self) -> int:
        """How many satellites the forecasts take to be known."""
        return int(self._known_inside(self._bounds({})).sum())

    def n_new(
        self,
        survey: str | None = None,
        *,
        m_v: Range = None,
        distance: Range = None,
        size: Range = None,
    ) -> np.ndarray:
        """Count the satellites that a planned survey would find and that are not yet known.

        Parameters
        ----------
        survey : str, optional
            One of the surveys in the setting `forecast`. By default, all of them together.
        m_v, distance, size : (low, high), optional
            Count only those in these ranges of absolute V magnitude, distance from the Sun in
            kpc, and half-light radius in pc. None leaves an end open.

        Returns
        -------
        array of int
            One count for each realization or posterior draw, with its counting noise.
        """
        if "new" in self.data and (m_v, distance, size) == (None, None, None):
            return self.data["new"][()].astype(int)  # Version 0.1.0 stored only this count.
        bounds = self._bounds({"m_v": m_v, "distance": distance, "size": size})
        row, rng = self._row_of(survey), np.random.default_rng(self.seed)
        chance = self._forecast("new")[row] * self.forecast_grid.share_inside(bounds)
        finds = self._draw_new(self.forecast_grid, chance, rng)
        unused = self._known_inside(bounds) & ~self._forecast("known_used")
        for seen in self._forecast("known_seen")[row, unused]:
            finds = finds - (rng.random(len(finds)) < seen)
        return np.maximum(finds, 0).astype(int)

    def n_detectable(
        self,
        survey: str | None = None,
        *,
        m_v: Range = None,
        distance: Range = None,
        size: Range = None,
    ) -> np.ndarray:
        """Count all the satellites that a planned survey would find, the known ones included.

        Parameters
        ----------
        survey, m_v, distance, size
            As for `n_new`.

        Returns
        -------
        array of float
            `n_new`, plus the expected number of known satellites that the survey would see.
        """
        ranges: dict[str, Range] = {"m_v": m_v, "distance": distance, "size": size}
        return self.n_new(survey, **ranges) + self._known_seen(survey, ranges)

    def forecast_table(self, by: Axis | None = None, edges: Sequence[float] | None = None) -> Table:
        """Tabulate the new satellites of each planned survey.

        Parameters
        ----------
        by : "m_v", "distance" or "size", optional
            Give a row for each bin of this quantity. By default, each survey has one row.
        edges : sequence of float, optional
            The bins' edges, in magnitudes, kpc or pc.

        Returns
        -------
        astropy.table.Table
            The median and 68% interval of the number that are new, and the expected number of
            `known` satellites that the survey would also see.
        """
        from astropy.table import Table

        if by is not None and by not in UNITS:
            raise InputError(f"A forecast has no quantity {by!r}. {did_you_mean(by, UNITS)}")
        bins: list[dict[str, Any]] = [{}]
        if by:
            first, last = getattr(self.forecast_grid, by)[[0, -1]].round(6)
            usual = [first, *(edge for edge in _BIN_EDGES[by] if first < edge < last), last]
            bins = [{by: pair} for pair in pairwise(sorted(usual if edges is None else edges))]
        rows = []
        for name in map(bytes.decode, self._forecast("name")):
            for ranges in bins:
                ends = {f"{by}_from": ranges[by][0], f"{by}_to": ranges[by][1]} if by else {}
                known = {"known": self._known_seen(name, ranges)}
                rows.append({"survey": name} | ends | self.new_interval(name, **ranges) | known)
        caption = (
            f"Satellites that each planned survey would add to the {self.n_known} that are known,"
            " and how many of the known ones it would see."
        )
        formats = {name: "g" for name in rows[0] if name.endswith(("_from", "_to"))}
        return captioned(Table(rows), caption, ".0f", known=".1f", **formats)

    def new_interval(self, survey: str | None = None, **ranges: Range) -> dict[str, float]:
        """Return the median and 68% interval of `n_new`, by the names of their columns."""
        median, low, high = map(float, percentiles(self.n_new(survey, **ranges), [50, 16, 84]))
        return {"new_median": median, "new_p16": low, "new_p84": high}

    def _row_of(self, survey: str | None) -> int:
        names = [name.decode().lower() for name in self._forecast("name")]
        if survey is not None and survey.lower() not in names:
            raise InputError(f"{survey!r} was not forecast. {did_you_mean(survey, names)}")
        return -1 if survey is None else names.index(survey.lower())

    def _bounds(self, ranges: dict[str, Range]) -> np.ndarray:
        """Return the two ends (columns) of the range on each axis (rows)."""
        bounds = np.tile([-np.inf, np.inf], (len(UNITS), 1))
        bounds[:2, 1] = self.forecast_grid.m_v[-1], self.forecast_grid.distance[-1]
        for ends, (axis, unit) in zip(bounds, UNITS.items(), strict=True):
            if (pair := ranges.get(axis)) is None:
                continue
            try:
                low, high = (end.to_value(unit) if hasattr(end, "unit") else end for end in pair)
                asked = np.sort([-np.inf if low is None else low, np.inf if high is None else high])
                ends[:] = asked.clip(*ends)
            except (TypeError, ValueError) as error:
                raise InputError(f"{axis} must be a range (low, high) in {unit}: {error}") from None
        return bounds

    def _known_inside(self, bounds: np.ndarray) -> np.ndarray:
        known = self._forecast("known")
        return np.all((known > bounds[:, 0]) & (known <= bounds[:, 1]), axis=1)

    def _known_seen(self, survey: str | None, ranges: dict[str, Range]) -> float:
        inside = self._known_inside(self._bounds(ranges))
        return float(self._forecast("known_seen")[self._row_of(survey), inside].sum())
