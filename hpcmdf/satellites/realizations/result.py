"""The numbers that a census gives. `views.Census` adds its words, tables and figures."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hpcmdf.core.counts import is_counted
from hpcmdf.satellites import paper
from hpcmdf.satellites.hosts.profile import RADII, Einasto
from hpcmdf.satellites.realizations import radial
from hpcmdf.satellites.realizations.curves import BrokenPowerLaw, Curves
from hpcmdf.satellites.realizations.sizes import Sizes
from hpcmdf.satellites.result import SatelliteCounts

REALIZATIONS_IN_FIGURES = 60_000


class CensusCounts(SatelliteCounts):
    """The Milky Way's satellite luminosity function, once for each realization."""

    kind = "satellites"

    def of_hosts(self, name: str) -> np.ndarray:
        """Return a stored array about the hosts, such as "r200"."""
        return self.array(f"hosts/{name}")

    @cached_property
    def curves(self) -> Curves:
        """N(<M_V) in every realization."""
        m_v, classical = self.observed("m_v").round(6), self.observed("classical")
        brightest, faintest, _ = self.observed("limits")
        fixed = np.array([[brightest, *m_v[~classical], faintest]], np.float32)
        drawn = self.data.get("drawn_m_v", fixed)
        sure = m_v[classical]
        if "observed/known_m_v" in self.data:  # Version 0.1.0 did not store it.
            known = self.known_m_v
            sure = known[self.observed("known_is_sure") | (known <= brightest)]
        return Curves(self.data["counts"], drawn, sure.astype(np.float32))

    @property
    def known_m_v(self) -> np.ndarray:
        """The sorted M_V of the catalogue's satellites within the outer radius, used or not."""
        return self.data.get("observed/known_m_v", self._used_m_v)[()].round(6)

    @property
    def _used_m_v(self) -> np.ndarray:
        return self.observed("m_v")[self.observed("distance") <= self.settings["outer_radius"]]

    @cached_property
    def thinned_curves(self) -> Curves:
        """N(<M_V) in enough evenly spaced realizations for a figure."""
        return self.curves.thinned(REALIZATIONS_IN_FIGURES)

    def plotted_counts(self) -> tuple[np.ndarray, np.ndarray]:
        m_v = np.linspace(self.settings["complete_to"], self.limit, 89)
        return m_v, self.thinned_curves.at(m_v).T

    @property
    def synthetic(self) -> bool:
        """Whether the hosts were drawn from a smooth profile, and not simulated."""
        return not self.settings["hosts"]

    @property
    def limit(self) -> float:
        """The magnitude of the headline count, which is 0 unless the census ends before that."""
        return min(0.0, self.settings["faintest"])

    @cached_property
    def total(self) -> np.ndarray:
        """The 16th, 50th and 84th percentiles of the count at `limit`."""
        return self.curves.percentiles(np.array([self.limit]), [16, 50, 84])[0]

    @property
    def host_names(self) -> list[str]:
        return [name.decode() for name in self.of_hosts("name")]

    @property
    def host(self) -> np.ndarray:
        """The index of each realization's host."""
        return np.repeat(self.array("block_host").astype(np.int32), self.array("block_size"))

    @property
    def ran_out(self) -> float:
        """The fraction of realizations that needed more tracers than their host has."""
        return float(self.array("block_ran_out").sum() / len(self.curves))

    def n_brighter_than(self, m_v: ArrayLike) -> np.ndarray:
        """Count the satellites that are at least this bright, in each realization.

        Parameters
        ----------
        m_v : float or array
            Absolute V magnitudes. Past the setting `faintest`, it warns and gives the count there.

        Returns
        -------
        array of shape (realizations,) or (realizations, magnitudes)
            Counts within the outer radius. They are interpolated, so need not be whole numbers.
        """
        values = self.curves.at(np.minimum(self._checked_limits(m_v), self.settings["faintest"]))
        return values.T if np.ndim(m_v) else values[0]

    def n_between(self, brightest: float, faintest: float) -> np.ndarray:
        """Count the satellites in a range of magnitude, in each realization.

        Parameters
        ----------
        brightest, faintest : float
            Absolute V magnitudes. A satellite counts if brightest < M_V <= faintest.

        Returns
        -------
        array of shape (realizations,)
        """
        brightest, faintest = sorted([brightest, faintest])
        return self.n_brighter_than(faintest) - self.n_brighter_than(brightest)

    def n_by_apparent_magnitude(
        self, apparent: ArrayLike, m_v: tuple[float, float] = paper.ULTRAFAINT
    ) -> np.ndarray:
        """Count the satellites that look brighter than a limit (the paper's section 4.6).

        The satellites of each realization are put at the distances of random tracers.

        Parameters
        ----------
        apparent : float or array
            Apparent V magnitudes.
        m_v : (float, float)
            The range of absolute magnitude to count. By default, the ultrafaint dwarfs.

        Returns
        -------
        array of shape (realizations, apparent magnitudes)
            Counts for up to 2,000 evenly spaced realizations.
        """
        rng = np.random.default_rng(self.seed)
        edges, apparent = np.linspace(min(m_v), max(m_v), 21), np.atleast_1d(apparent)
        rising = np.sort(apparent)
        counts = self.curves.thinned(2000).at(edges)
        # Rounding down after a random offset makes the counts whole, and keeps their mean.
        in_bins = np.diff(np.floor(counts + rng.random(counts.shape[1])), axis=0).astype(int)
        centres = (edges[1:] + edges[:-1])[:, np.newaxis] / 2
        farthest = 10 ** ((rising - centres) / 5 - 2)
        chances = np.diff(self.tracer_fraction(farthest), prepend=0, append=1).clip(0)
        chances /= chances.sum(axis=1, keepdims=True)
        drawn = rng.multinomial(in_bins, chances[:, np.newaxis]).sum(axis=0)
        return np.cumsum(drawn, axis=1)[:, np.searchsorted(rising, apparent)]

    def tracer_fraction(self, radii: np.ndarray) -> np.ndarray:
        """Return the hosts' mean fraction of tracers within these radii, in kpc."""
        within = self.of_hosts("within")
        return np.interp(radii, RADII, np.mean(within / within[:, -1:], axis=0))

    @cached_property
    def corrected_distances(self) -> radial.CorrectedDistances:
        """The satellites' distances, corrected for those that the surveys miss."""
        distance, weight = self.observed("distance"), self.observed("radial_weight")
        inside = distance <= self.settings["outer_radius"]
        order = np.argsort(distance[inside])
        distance, weight = distance[inside][order], weight[inside][order] + 1e-12
        size = weight.sum() ** 2 / np.sum(weight**2) if len(order) else 1
        return radial.CorrectedDistances(distance, np.cumsum(weight) / weight.sum(), round(size))

    def profiles(self) -> list[Einasto]:
        """Return the Einasto profile that was fitted to each host's tracers.

        Returns
        -------
        list of Einasto
            Each has `alpha`, `scale_radius` in kpc, and `fraction_within(radius, outer_radius)`,
            which is the paper's equation 12.
        """
        return [Einasto(*map(float, row)) for row in self.of_hosts("einasto")]

    def broken_power_law(self) -> BrokenPowerLaw:
        """Fit the form of the paper's equation 10 to the median count.

        Returns
        -------
        BrokenPowerLaw
            Call it with magnitudes to get counts, or print it to see its coefficients.
        """
        return BrokenPowerLaw.fit(self.thinned_curves, self.settings["complete_to"], self.limit)

    @cached_property
    def distance_excess(self) -> np.ndarray:
        """By how many standard deviations the satellites lie farther than the tracers predict.

        There is an entry for each host, and then one for the hosts' mean profile.
        """
        edges, classical = radial.shells(self.settings["outer_radius"]), self.observed("classical")
        shares = radial.shares_by_distance(self.of_hosts("within"), edges)
        if "observed/findable_by_shell" in self.data:
            seen = self.observed("findable_by_shell")
        else:  # Version 0.1.0 stored only the chance for all the surveys together.
            seen = np.ones((len(classical), len(edges) - 1))
            seen[~classical] = self.observed("seen_by_shell")[:-1]
        distance = self.observed("distance")
        weight = self.observed("p_galaxy") * (1 - self.observed("p_lmc")) * (distance <= edges[-1])
        shares = np.vstack([shares, shares.mean(axis=0)])
        return radial.distance_excess(shares, seen, edges, distance, weight)

    @property
    def profile_p_values(self) -> np.ndarray:
        """The two-sided p-value of each entry of `distance_excess`."""
        return np.array([math.erfc(abs(excess) / math.sqrt(2)) for excess in self.distance_excess])

    @property
    def profile_is_rejected(self) -> bool:
        """Whether the satellites' distances reject the hosts' mean profile, at the 5% level."""
        return bool(self.profile_p_values[-1] < radial.REJECTED_BELOW)

    @cached_property
    def _undiscovered(self) -> np.ndarray:
        """The number of satellites that are not in the sample, by (bin of M_V, realization)."""
        edges, rng = self.forecast_grid.m_v, np.random.default_rng([self.seed, 1])
        inside = self.observed("distance") <= self.settings["outer_radius"]
        brighter = is_counted(self.observed("m_v").round(6), edges.round(6))
        used = (self.observed("p_galaxy") * inside) @ brighter
        parts = []
        for _, counts in self.curves.slices(edges):
            beyond = np.floor(counts - used[:, np.newaxis] + rng.random(counts.shape[1])).clip(0)
            # A curve rises ahead of each used satellite, so `beyond` can fall. Cut off those peaks.
            in_bins = np.diff(np.minimum.accumulate(beyond[::-1])[::-1], axis=0)
            parts.append(in_bins.astype(np.min_scalar_type(int(in_bins.max()))))
        return np.hstack(parts)

    def _draw_new(self, chance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Give each undiscovered satellite its chance of being found, averaged over its host."""
        grid, sizes = self.forecast_grid, Sizes.of(self.observed("sizes"))
        by_size = sizes.shares(grid.centres()[0].ravel(), grid.size)
        by_distance = radial.shares_by_distance(self.of_hosts("within"), grid.distance)
        new, missed = (
            np.einsum("mds,ms->md", cells, by_size) @ by_distance.T
            for cells in (chance, self._forecast("missed"))
        )
        share_found = np.divide(new, missed, out=np.zeros_like(new), where=missed > 0).clip(0, 1)
        host, finds = self.host, np.zeros(len(self.curves), int)
        for undiscovered, share in zip(self._undiscovered, share_found, strict=True):
            if share.any():
                finds += rng.binomial(undiscovered, share[host])
        return finds
