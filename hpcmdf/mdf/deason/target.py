"""The paper's model with its stars, in the form that the samplers in `hpcmdf.inference` take.

It fills in the walker (see `kernel.state`), tabulates every galaxy's MDF at the stars' nodes, and
calls the compiled code, which does the arithmetic.
"""

from collections.abc import Callable, Collection
from functools import lru_cache

import numpy as np

from hpcmdf.core.work import Arrays
from hpcmdf.inference.target import MONITORED
from hpcmdf.mdf.deason.kernel import state as layout
from hpcmdf.mdf.deason.kernel.likelihood import evaluate
from hpcmdf.mdf.deason.kernel.prior import count_cdf, draw_prior, widen
from hpcmdf.mdf.deason.kernel.walk import MOVE_ODDS, walk
from hpcmdf.mdf.deason.shapes import SPACING, Comb, galaxy_mdf
from hpcmdf.mdf.progenitors import Progenitors
from hpcmdf.mdf.relation import log_luminosity, magnitude
from hpcmdf.mdf.settings import FitSettings
from hpcmdf.mdf.stars.compression import Nodes, error_rule

_SIGMAS = 6.0
"""Limits on the summed light and on a galaxy's mean are set this many standard deviations out."""
_BRIGHT_SHARE = 0.15
"""Nested runs let a galaxy be an outlier if it has more than this share of the host's light."""

_LEAST_DENSITY = 1e-200  # Keeps ln L finite.
_SPLINE_VARIANCE = SPACING**2 / 4
"""The blur that the kernel's interpolation adds, and that the table therefore leaves out."""


class DeasonPrior:
    """The model without its stars. `kernel.state` gives the rows and columns of a state."""

    def __init__(self, model: FitSettings) -> None:
        self.model = model
        self.edges = log_luminosity(model.bin_edges)
        self.n_bins = len(self.edges) - 1
        # Each call to the kernel gets a copy of this to work in, so threads can share a target.
        self._walkers = np.zeros(1, layout.WALKER)
        w = self._walker = self._walkers[0]
        w["n_bins"] = self.n_bins
        w["host_log_l"] = log_luminosity(model.m_v)
        w["host_light"] = 10 ** w["host_log_l"]
        w["log_l_err"] = model.m_v_err / 2.5
        too_bright = w["host_log_l"] + _SIGMAS * w["log_l_err"]
        w["faint_log_l"], w["top_log_l"] = self.edges[0], min(self.edges[-1], too_bright)
        light = w["bin_light"][: self.n_bins] = 10 ** (self.edges[1:] - layout.BIN_DEX / 2)
        w["max_count"][: self.n_bins] = np.minimum(10**too_bright // light, layout.MAX_COUNT)
        w["n_usable_bins"] = max(1, np.count_nonzero(w["max_count"]))
        w["bright_log_l"] = w["host_log_l"] + np.log10(_BRIGHT_SHARE)
        if not model.relation.scatter:  # Offsets then change nothing, so none is an outlier.
            w["bright_log_l"] = np.inf
        w["first_bright_bin"] = np.searchsorted(light, 10 ** w["bright_log_l"])
        for name in ("intercept", "slope", "scatter"):
            w[name] = getattr(model.relation, name)
        w["intercept_err"], w["slope_err"] = model.intercept_err, model.slope_err

    def empty_states(self, size: int) -> np.ndarray:
        return np.zeros((size, self.n_bins + 2, layout.COLUMNS))

    def draw_prior(self, rng: np.random.Generator, size: int) -> np.ndarray:
        states = self.empty_states(size)
        draw_prior(self._walkers.copy(), rng, states)
        return states

    def draw_wide_prior(self, rng: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Return draws from the wide prior of nested runs, and the term to add to each ln L."""
        states, tilts = self.draw_prior(rng, size), np.empty(size)
        widen(self._walkers.copy(), rng, states, tilts)
        return states, tilts

    def log_light_normalisation(self, rng: np.random.Generator, size: int) -> float:
        """Estimate ln of the prior mean of exp(-misfit^2 / 2), the term for the summed light."""
        w = self._walker
        tries = draw_prior(self._walkers.copy(), rng, self.empty_states(size))
        # The tries leave out what would far outshine the host. These are the shares that remain.
        counts_tried = count_cdf(w["max_count"][: self.n_bins])
        main_tried = (w["top_log_l"] - self.edges[0]) / np.ptp(self.edges)
        return float(np.log(size / tries * main_tried) + np.log(counts_tried).sum())

    def progenitors(self, states: np.ndarray) -> Progenitors:
        counts = states[:, : self.n_bins, 0].astype(np.int16)
        return Progenitors(self.model.bin_edges, counts, magnitude(states[:, self.n_bins, :1]))

    def largest_offsets(self, states: np.ndarray) -> np.ndarray:
        """Return each state's largest offset from the relation among its bright galaxies, or 0."""
        first, main = self._walker["first_bright_bin"], states[:, self.n_bins]
        bins = states[:, first : self.n_bins]
        own = bins[..., 1 : layout.REST] * (np.arange(layout.OWN) < bins[..., :1])
        is_bright = main[:, 0] > self._walker["bright_log_l"]
        offsets = np.c_[own.reshape(len(states), -1), main[:, 1] * is_bright]
        return offsets[np.arange(len(states)), np.abs(offsets).argmax(axis=1)]

    def relation_of(self, states: np.ndarray) -> np.ndarray:
        """Return the relation's intercept and slope (columns) in each state."""
        model = self.model
        errors = np.array([model.intercept_err, model.slope_err])
        return [model.relation.intercept, model.relation.slope] + errors * states[:, -1, 1:3]


class DeasonTarget(DeasonPrior):
    """The prior and the likelihood of the stars that `nodes` stand for."""

    def __init__(self, model: FitSettings, nodes: Nodes) -> None:
        super().__init__(model)
        self.nodes = nodes
        self.n_stars = float(nodes.weight.sum())
        # The likelihood divides by the light inside the window, which depends on a star's error.
        if model.window:
            variances, n_stars_each = error_rule(nodes, 4)
        else:
            variances, n_stars_each = np.zeros(1), np.array([self.n_stars])
        weight = np.concatenate([nodes.weight, -n_stars_each])
        means = self._grid_of_means(nodes)
        self._table = tabulate(model, nodes, variances, means)
        w = self._walker
        w["n_stars"], w["n_star_nodes"] = self.n_stars, len(nodes.feh)
        w["mean_feh"] = np.average(nodes.feh, weights=nodes.weight)
        w["n_nodes"], w["lowest_mean"] = self._table.shape[2], means[0]
        w["weight"][: len(weight)] = weight
        w["root_weight"][: len(nodes.feh)] = np.sqrt(nodes.weight)
        usable = w["bin_light"][: w["n_usable_bins"]]
        w["bin_choices"] = _bin_choices(usable / w["host_light"], self.n_stars)
        marginalised = model.intercept_err > 0 or model.slope_err > 0
        self.use_moves([move for move in MOVE_ODDS if marginalised or move != "shift_relation"])

    def __reduce__(self) -> tuple[Callable[..., DeasonTarget], tuple[FitSettings, bytes]]:
        # Checkpoints and messages carry the recipe, not the megabytes of table.
        return _from_recipe, (self.model, np.array(self.nodes).tobytes())

    def use_moves(self, moves: Collection[str]) -> None:
        odds = [MOVE_ODDS[move] if move in moves else (0, 0) for move in MOVE_ODDS]
        cumulative = np.cumsum(odds, axis=0)
        self._walker["move_odds"] = (cumulative / cumulative[-1]).T

    def evaluate(self, states: np.ndarray, densities: bool = False) -> np.ndarray:
        """Return a row for each state: ln L, the light's misfit and, if asked, nodes' densities."""
        out = np.empty((len(states), 2 + (len(self.nodes.feh) if densities else 0)))
        evaluate(self._walkers.copy(), self._table, states, out)
        return out

    def walk(
        self,
        rng: np.random.Generator,
        start: np.ndarray,
        steps: int,
        draws: int = 1,
        *,
        power: float = 1.0,
        floor: float = -np.inf,
        sharpness: float | None = None,
        refit_share: float | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return `draws` states that are `steps` apart, and their ln L. See `kernel.walk`."""
        sharpness = power if sharpness is None else sharpness
        if refit_share is None:
            refit_share = _refit_share(sharpness * self.n_stars)
        states, log_likes = self.empty_states(draws), np.empty(draws)
        tuning = (float(floor), float(power), float(sharpness), float(refit_share))
        walk(self._walkers.copy(), self._table, rng, start, steps, tuning, states, log_likes)
        return states, log_likes

    def live_points(self, rng: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
        states, tilts = self.draw_wide_prior(rng, size)
        return states, self.evaluate(states)[:, 0] + tilts

    def proposal_scale(self, states: np.ndarray, heights: np.ndarray) -> float:
        # Under L^power, ln L spreads over about 1/power. So the live points' mean height above the
        # floor tells which power the steps should be sized for.
        return min(1.0, 1 / float(np.mean(heights)))

    def walk_above(
        self, rng: np.random.Generator, start: np.ndarray, steps: int, floor: float, scale: float
    ) -> tuple[np.ndarray, float]:
        states, log_likes = self.walk(rng, start, steps, power=0, floor=floor, sharpness=scale)
        return states[0], log_likes[0]

    def walk_posterior(
        self, rng: np.random.Generator, start: np.ndarray, steps: int, draws: int
    ) -> tuple[np.ndarray, Arrays]:
        states, _ = self.walk(rng, start, steps, draws)
        return states[-1].copy(), self.kept_of(states)

    def kept_of(self, states: np.ndarray) -> Arrays:
        """Return the arrays that a fit stores of these draws."""
        drawn = self.progenitors(states)
        return {
            "counts": drawn.counts,
            "main_m_v": drawn.single_m_v[:, 0],
            "relation": self.relation_of(states),
            MONITORED: drawn.cumulative().astype(np.int32),
        }

    def anneal(self, rng: np.random.Generator, draws: int) -> tuple[np.ndarray, np.ndarray]:
        """Return rough posterior draws and their ln L, by simulated annealing from the prior."""
        steps = int(50 * np.log10(10 + self.n_stars) ** 2)
        state = self.draw_prior(rng, 1)[0]
        for power in np.geomspace(1 / (1 + self.n_stars), 1, int(3 * np.log(3 + self.n_stars))):
            state = self.walk(rng, state, steps, power=power)[0][0]
        return self.walk(rng, state, steps, draws)

    def _grid_of_means(self, nodes: Nodes) -> np.ndarray:
        """Return the grid of mean [Fe/H] on which the galaxies' MDFs are tabulated."""
        model = self.model
        ends = np.array([self.edges[0], self._walker["top_log_l"]])
        variance = model.relation.scatter**2 + model.intercept_err**2
        margin = _SIGMAS * np.sqrt(variance + (model.slope_err * (ends - 6)) ** 2)
        centre = model.relation.mean_at(ends)
        low = min((centre - margin).min(), nodes.feh.min())
        high = max((centre + margin).max(), nodes.feh.max())
        return np.arange(np.floor(low / SPACING) - 2, np.ceil(high / SPACING) + 3) * SPACING


def target_for(model: FitSettings, nodes: Nodes) -> DeasonTarget:
    """Return the target. It is cached, so that a process tabulates it once for all replicas."""
    return _from_recipe(model, np.array(nodes).tobytes())


@lru_cache(maxsize=3)
def _from_recipe(model: FitSettings, nodes: bytes) -> DeasonTarget:
    return DeasonTarget(model, Nodes(*np.frombuffer(nodes).reshape(3, -1)))


def densities_on_grid(
    model: FitSettings, states: np.ndarray, feh: np.ndarray, variances: np.ndarray
) -> np.ndarray:
    """Return each state's density, as (state, error variance, [Fe/H]).

    It is not normalised: it integrates to the state's summed light.
    """
    grids = (Nodes(feh, np.full(len(feh), variance), np.ones(len(feh))) for variance in variances)
    tables = [DeasonTarget(model, grid).evaluate(states, densities=True)[:, 2:] for grid in grids]
    return np.stack(tables, axis=1)


def _bin_choices(shares: np.ndarray, n_stars: float) -> np.ndarray:
    """Return the tables from which a move picks a bin: one without a refit, and one with.

    `shares` is one galaxy's share of the host's light in each bin. Mixing is slowest where single
    galaxies matter to the likelihood, so those bins are listed more often.
    """
    # The constants here set only the speed of mixing, never the answer.
    leverage = np.where(shares < 1.3, shares, 0.02) * np.sqrt(n_stars)
    up_to_bright = np.minimum(leverage, 0.15 * np.sqrt(n_stars))
    can_matter = np.minimum(1, shares * layout.MAX_COUNT * np.sqrt(n_stars) / 30)
    quantiles = (np.arange(layout.BIN_CHOICES) + 0.5) / layout.BIN_CHOICES
    return np.array(
        [
            np.searchsorted(np.cumsum(odds) / odds.sum(), quantiles)
            for odds in (1 + np.sqrt(leverage), 0.02 + 2 * can_matter + 0.3 * up_to_bright**0.6)
        ]
    )


def _refit_share(stars: float) -> float:
    """Return the share of steps to refit, for a likelihood as sharp as that of this many stars."""
    return float(np.interp(np.log10(max(stars, 1)), [2, 3, 4, 6], [0, 0.04, 0.3, 0.7]))


def tabulate(
    model: FitSettings, nodes: Nodes, variances: np.ndarray, means: np.ndarray
) -> np.ndarray:
    """Return the kernel's table, with axes (profile, mean [Fe/H], column).

    The first profiles are single galaxies, from faint to bright. Then each bin has one that is
    blurred by the relation's scatter.

    The columns hold the density at each node, and then the share of stars inside the window for
    each of `variances`. Any further columns are padding, and hold 1.
    """
    edges = log_luminosity(model.bin_edges)
    log_l = np.linspace(edges[0], edges[-1], layout.PROFILES_PER_BIN * (len(edges) - 1) + 1)
    widths, per_bin = model.relation.width_at(log_l), layout.PROFILES_PER_BIN
    mdfs = [galaxy_mdf(model.shape or "gaussian", width) for width in widths]
    at_centres = mdfs[per_bin // 2 :: per_bin]
    wanted = [(mdf, 0.0) for mdf in mdfs] + [(mdf, model.relation.scatter**2) for mdf in at_centres]
    n_columns = len(nodes.feh) + len(variances)
    table = np.ones((len(wanted), len(means), n_columns + -n_columns % layout.VECTOR))
    distinct = {key: _profile(*key, nodes, variances, model.window, means) for key in set(wanted)}
    for profile, key in zip(table, wanted, strict=True):
        profile[:, :n_columns] = distinct[key]
    return table


def _profile(
    mdf: Comb,
    blur: float,
    nodes: Nodes,
    variances: np.ndarray,
    window: tuple[float, float] | None,
    means: np.ndarray,
) -> np.ndarray:
    """Return one MDF's part of the table, by (mean [Fe/H], column). `blur` is an added variance."""
    # Teeth and means share one spacing, so one grid holds every tooth at every mean.
    places = np.arange(len(means) + len(mdf.offsets) - 1)[:, None]
    teeth = means[0] + mdf.offsets[0] + SPACING * places
    blur += mdf.blur - _SPLINE_VARIANCE
    variance = blur + nodes.variance
    exponent = np.maximum(-0.5 * (nodes.feh - teeth) ** 2 / variance, np.log(_LEAST_DENSITY))
    density = np.exp(exponent) / np.sqrt(2 * np.pi * variance)
    if window is None:
        inside = np.ones_like(teeth)
    else:
        from scipy.special import ndtr

        # Reflect each tooth to one side of the window, so that a tiny share is not lost by
        # subtracting two numbers near 1.
        beyond = np.abs(teeth - sum(window) / 2)
        half, spread = (window[1] - window[0]) / 2, np.sqrt(blur + variances)
        inside = ndtr((half - beyond) / spread) - ndtr((-half - beyond) / spread)
    columns = np.hstack([density, np.maximum(inside, _LEAST_DENSITY)])
    if len(mdf.weights) == 1:
        return columns
    return np.array([np.correlate(column, mdf.weights) for column in columns.T]).T
