"""What the results of a census and of a population fit share: the sample, and the forecasts.

A forecast draws the number of satellites that past surveys missed and a planned one would find.
Some of those are known all the same, because another survey found them. They are subtracted.
"""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hpcmdf.core.captions import captioned
from hpcmdf.core.counts import interval_row, is_counted, magnitude_limits
from hpcmdf.core.result import Result
from hpcmdf.errors import InputError, did_you_mean
from hpcmdf.hints import Table
from hpcmdf.satellites.forecast import UNITS, Axis, Grid

type Range = tuple[Any, Any] | None

_BIN_EDGES: dict[Axis, Sequence[float]] = {
    "m_v": (-8, -6, -4, -2),
    "distance": (50, 100, 150, 200, 250, 400, 600, 1000),
    "size": (10, 30, 100, 300, 1000),
}


class SatelliteCounts(Result):
    """Draws of the Milky Way's satellites. Its inputs are stored in the group "observed"."""

    @abstractmethod
    def _draw_new(self, chance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw a number of finds for each draw, given the chance in each cell of the grid."""

    @abstractmethod
    def plotted_counts(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the magnitudes at which figures show N(<M_V), and its draws (rows) there."""

    def observed(self, name: str) -> np.ndarray:
        """Return a stored array about the sample or the surveys, such as "m_v" or "area"."""
        return self.array(f"observed/{name}")

    @property
    def _used_m_v(self) -> np.ndarray:
        return self.observed("m_v")

    def n_observed(self, m_v: ArrayLike) -> np.ndarray:
        """Count the satellites in the sample that are at least this bright.

        Parameters
        ----------
        m_v : float or array
            Absolute V magnitudes.

        Returns
        -------
        array of int, in the shape of `m_v`
            The classical satellites, and those that the surveys found. Candidates count in full.
        """
        return is_counted(self._used_m_v.round(6), np.asarray(m_v).round(6)).sum(axis=0)

    def _checked_limits(self, m_v: ArrayLike) -> np.ndarray:
        """Return the magnitudes that a user asked for, with a warning if any is too faint."""
        limits, faintest = magnitude_limits(m_v), self.settings["faintest"]
        if np.any(limits > faintest + 1e-6):
            warnings.warn(
                f"The count ends at M_V = {faintest:g}, so this is its value there. To go further,"
                " set `faintest`.",
                stacklevel=3,
            )
        return limits

    def _forecast(self, name: str) -> np.ndarray:
        """Return one of the arrays that `forecast.FORECAST_DATASETS` describes."""
        if f"observed/forecast_{name}" not in self.data:
            raise InputError("This result has no forecast. Run it with, say, forecast='lsst'.")
        return self.observed(f"forecast_{name}")

    @cached_property
    def forecast_grid(self) -> Grid:
        """The cells over which forecasts are summed."""
        return Grid(*map(self._forecast, UNITS))

    @property
    def forecast_names(self) -> list[str]:
        """The planned surveys and, if there are several, "together"."""
        if "new" in self.data:  # Version 0.1.0 had just one planned survey.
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
        row, rng = self._row_of(survey), np.random.default_rng(self.seed)
        if "new" in self.data and (m_v, distance, size) == (None, None, None):
            return self.array("new").astype(int)  # Version 0.1.0 stored only this count.
        bounds = self._bounds({"m_v": m_v, "distance": distance, "size": size})
        chance = self._forecast("new")[row] * self.forecast_grid.share_inside(bounds)
        finds = self._draw_new(chance, rng)
        unused = self._known_inside(bounds) & ~self._forecast("known_used")
        for seen in self._forecast("known_seen")[row, unused]:
            finds = finds - (rng.random(len(finds)) < seen)
        return np.maximum(finds, 0).astype(int)

    def n_detectable(self, survey: str | None = None, **ranges: Range) -> np.ndarray:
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
        if by is not None and by not in UNITS:
            raise InputError(f"A forecast has no quantity {by!r}. {did_you_mean(by, UNITS)}")
        if edges is not None and (by is None or len(edges) < 2):
            raise InputError("`edges` needs two or more values, and the quantity to bin in `by`.")
        bins: list[dict[str, Any]] = [{}]
        if by:
            first, last = getattr(self.forecast_grid, by)[[0, -1]].round(6)
            usual = [first, *(edge for edge in _BIN_EDGES[by] if first < edge < last), last]
            bins = [{by: pair} for pair in pairwise(sorted(usual if edges is None else edges))]
        rows = []
        for name in map(bytes.decode, self._forecast("name")):
            for ranges in bins:
                ends = {f"{by}_from": ranges[by][0], f"{by}_to": ranges[by][1]} if by else {}
                new, known = self.new_interval(name, **ranges), self._known_seen(name, ranges)
                rows.append({"survey": name, **ends, **new, "known": known})
        caption = (
            f"Satellites that each planned survey would add to the {self.n_known} that are known,"
            " and how many of the known ones it would see."
        )
        formats = {name: "g" for name in rows[0] if name.endswith(("_from", "_to"))}
        return captioned(rows, caption, ".0f", known=".1f", **formats)

    def new_interval(self, survey: str | None = None, **ranges: Range) -> dict[str, float]:
        """Return the median and 68% interval of `n_new`, by the names of their columns."""
        return interval_row(self.n_new(survey, **ranges), "new")

    def _row_of(self, survey: str | None) -> int:
        names = [name.lower() for name in self.forecast_names]
        if survey is not None and names and survey.lower() not in names:
            raise InputError(f"{survey!r} was not forecast. {did_you_mean(survey, names)}")
        # The last row is all the surveys together.
        return names.index(survey.lower()) if survey and names else -1

    def _bounds(self, ranges: dict[str, Range]) -> np.ndarray:
        """Return the ends (columns) of each axis's range, no fainter or farther than the grid."""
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
        """Return how many known satellites in these ranges the survey is expected to see."""
        inside = self._known_inside(self._bounds(ranges))
        return float(self._forecast("known_seen")[self._row_of(survey), inside].sum())
