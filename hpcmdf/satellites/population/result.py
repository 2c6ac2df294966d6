"""The numbers of a population fit. `views.PopulationFit` adds words, tables and figures."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hpcmdf.core.counts import is_counted, rounded_evenly
from hpcmdf.core.work import unpack_json
from hpcmdf.errors import InputError
from hpcmdf.inference.verdict import SampledResult
from hpcmdf.satellites.population.model import Domain, Parameters, midpoints
from hpcmdf.satellites.result import SatelliteCounts

FAILING_P = 0.005
"""A predictive check fails below this p-value. There are five, and each is conservative."""
_PRESSING_SHARE = 0.1
"""A parameter presses on its prior if this share of the draws is at the prior's edges."""


class PopulationPosterior(SatelliteCounts, SampledResult):
    """Equally weighted posterior draws of the Milky Way's satellites."""

    kind = "population"

    @cached_property
    def domain(self) -> Domain:
        """The ranges of magnitude, radius and size in which satellites are counted."""
        return Domain(*self.observed("domain").tolist())

    @cached_property
    def shape(self) -> Parameters:
        """The draws of the population's five parameters."""
        return Parameters(*self.array("shape").T)

    @cached_property
    def expected_total(self) -> np.ndarray:
        """The draws of the model's mean number of satellites, which leaves out the LMC's."""
        return self.array("expected_total")

    @property
    def predictive_p(self) -> dict[str, float]:
        """The p-value of each predictive check. A small one means that the model fits badly."""
        p_values = unpack_json(self.data["predictive"])
        if len(self.settings["surveys"]) == 1:
            del p_values["surveys"]
        return p_values

    @property
    def failed_checks(self) -> list[str]:
        """The names of the predictive checks that failed."""
        return [check for check, p in self.predictive_p.items() if p < FAILING_P]

    @property
    def free_parameters(self) -> list[str]:
        """The names of the parameters that were fitted, and not fixed."""
        ranges = np.ptp(self.observed("quantiles"), axis=1)
        return [name for name, width in zip(Parameters._fields, ranges, strict=True) if width]

    @property
    def pressing_on_prior(self) -> list[str]:
        """The names of the parameters whose posteriors pile up at an end of their priors."""
        shares = dict(zip(Parameters._fields, self.array("at_prior_edge"), strict=True))
        return [name for name in self.free_parameters if shares[name] > _PRESSING_SHARE]

    def n_brighter_than(self, m_v: ArrayLike) -> np.ndarray:
        """Count the satellites that are at least this bright, found or not.

        Parameters
        ----------
        m_v : float or array
            Absolute V magnitudes.

        Returns
        -------
        array of int
            A count for each posterior draw (rows), and a column for each magnitude if there are
            several. It is never below the number of confirmed satellites that are known.
        """
        limits = self._checked_limits(m_v)
        flat = limits.ravel().round(6)
        in_sample = self.array("is_galaxy") @ (1.0 * self._counted("m_v", flat))
        edges = self.domain.magnitude_edges
        shares = ((flat - edges[:-1, np.newaxis]) / np.diff(edges)[:, np.newaxis]).clip(0, 1)
        missed = rounded_evenly(self.array("missed") @ shares)
        counts = in_sample + np.maximum(missed, self._counted("other_m_v", flat).sum(axis=0))
        return counts.astype(int).reshape(-1, *limits.shape)

    def _counted(self, name: str, limits: ArrayLike) -> np.ndarray:
        return is_counted(self.observed(name).round(6), limits)

    def plotted_counts(self) -> tuple[np.ndarray, np.ndarray]:
        first = max(self.domain.brightest, self.observed("m_v").min() - 0.5)
        m_v = np.linspace(first, self.domain.faintest, 181)
        return m_v, self.n_brighter_than(m_v)

    def expected_in_bins(self, quantity: str, edges: np.ndarray) -> np.ndarray:
        """Return the model's mean number of satellites in bins, found or not.

        Parameters
        ----------
        quantity : "m_v", "radius" or "size"
        edges : array
            The bins' edges, in magnitudes, kpc from the Galactic centre, or pc.

        Returns
        -------
        array of shape (draw, bin)
        """
        domain, shape, edges = self.domain, self.shape, np.asarray(edges, float)
        if quantity == "m_v":
            shares = np.diff(domain.share_brighter_than(shape.slope, edges))
        elif quantity == "radius":
            shares = np.diff(domain.share_within(shape.core, edges))
        elif quantity == "size":
            m_v = np.linspace(domain.brightest, domain.faintest, 41)
            ends = np.r_[domain.smallest, edges, domain.largest]
            shares = self._share_by_magnitude_and_size(m_v, ends).sum(axis=1)[:, 1:-1]
        else:
            raise InputError(f"quantity must be m_v, radius or size, not {quantity!r}.")
        return self.expected_total[:, np.newaxis] * shares

    def _share_by_magnitude_and_size(self, m_v: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        by_magnitude = np.diff(self.domain.share_brighter_than(self.shape.slope, m_v))
        by_size = self.domain.share_by_size(self.shape, midpoints(m_v), sizes)
        return by_magnitude[..., np.newaxis].astype(np.float32) * by_size

    @cached_property
    def _forecast_shares(self) -> tuple[np.ndarray, np.ndarray, Any]:
        """The population's shares on the forecast's grid, as three arrays.

        They are the shares by (draw, cell of M_V and size), the shares by (core, distance), and the
        index of the tabulated core that is nearest to each draw's.
        """
        grid, cores = self.forecast_grid, self.observed("cores")
        by_cell = self._share_by_magnitude_and_size(grid.m_v, grid.size)
        by_distance = self.domain.share_by_distance(cores, grid.distance).sum(axis=-1)
        nearest = np.searchsorted(midpoints(cores), self.shape.core)
        return by_cell.reshape(len(by_cell), -1), by_distance, nearest

    def _draw_new(self, chance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        by_cell, by_distance, nearest = self._forecast_shares
        by_core = np.tensordot(by_distance, chance, (1, 1)).reshape(len(by_distance), -1)
        shares = np.vecdot(by_cell, by_core.astype(np.float32)[nearest])
        return rng.poisson(self.expected_total * shares)
