"""The flexible model with its stars, as an object that any sampler can call."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from hpcmdf.core.work import Arrays, unpack_json
from hpcmdf.mdf.flexible import layout, priors
from hpcmdf.mdf.flexible.channels import channels_of
from hpcmdf.mdf.flexible.kernel import prior
from hpcmdf.mdf.flexible.kernel.walk import MOVE_ODDS, ONE_GROUP_MOVES, walk
from hpcmdf.mdf.flexible.layout import LN_HEIGHT, LN_WIDTH, LOG_L, MEAN, PER_GALAXY, SLOPE
from hpcmdf.mdf.progenitors import Progenitors
from hpcmdf.mdf.relation import log_luminosity, magnitude
from hpcmdf.mdf.settings import FitSettings

_GALAXY_NAMES = ("log_l", "feh", "ln_width", "tail_variance", "tail_share")
_CONTAMINANT_NAMES = ("feh", "width", "tail_variance", "tail_share")
_LEAST_SCATTER = 0.03
"""The prior divides by the relation's scatter, so that is raised to at least this many dex."""


class Walk(NamedTuple):
    """What a walk found. `log_prior` and `log_like` are those of its last state."""

    states: np.ndarray
    log_prior: float
    log_like: float
    channels: np.ndarray
    components: np.ndarray
    """This and `channels` may describe a refused move, unless the walk had no steps."""


class FlexibleModel:
    """The prior and the likelihood of `model: flexible`, for given stars.

    `hpcmdf.mdf_model` makes one. A vector of parameters has one value for each of
    `parameter_names`, which the manual's page on the model defines.
    """

    def __init__(self, settings: FitSettings, histograms: Arrays) -> None:
        self.settings, self.histograms = settings, dict(histograms)
        self.group_names: list[str] = unpack_json(histograms["group_names"])
        self._channels = channels_of(histograms, settings.wrong_labels)
        self._constants_array = _model_record(settings, len(self.group_names), histograms)
        self.constants = self._constants_array.view(np.recarray)[0]
        self._groups = self._group_records()
        self._known = self._known_records()
        nuisances = self._nuisance_names()
        weights = range(layout.GROUP_WEIGHTS, self.constants.sample_zero_points)
        # The groups' weights have a move of their own.
        self._nuisances = np.array([at for at in nuisances if at not in weights], np.int64)
        galaxies = [
            f"{prefix}galaxy_{number + 1}_{name}"
            for prefix in self._prefixes()
            for number in range(self.constants.per_group)
            for name in _GALAXY_NAMES
        ]
        self.parameter_names: list[str] = ["ln_height", "slope", *nuisances.values(), *galaxies]
        """The name of each parameter."""
        self.ndim: int = len(self.parameter_names)
        """The number of parameters."""
        self._state_size = self.constants.galaxies + len(galaxies)
        self._free = np.r_[0, 1, list(nuisances), self.constants.galaxies : self._state_size]
        self._nested_odds = self._cumulative_chances(MOVE_ODDS)
        # Only a nested run has to find each group's light from afar.
        self._chain_odds = self._cumulative_chances(MOVE_ODDS | {"rescale_group": 0})

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.settings, self.histograms)

    def prior_transform(self, cube: ArrayLike) -> np.ndarray:
        """Map a point of the unit cube, or rows of them, to parameters that follow the prior."""
        return self.states_at(np.asarray(cube, float))[..., self._free]

    def log_prior(self, parameters: ArrayLike) -> float:
        """Return ln of the prior's density, up to a constant. It is -inf outside the prior."""
        log_prior = self.evaluate(self._state_of(parameters)).log_prior
        return -np.inf if np.isnan(log_prior) else log_prior

    def log_likelihood(self, parameters: ArrayLike) -> float:
        """Return ln L of the stars' histograms, relative to a model that matched them exactly."""
        return self.evaluate(self._state_of(parameters)).log_like

    def n_brighter_than(self, parameters: ArrayLike, m_v: ArrayLike, seed: int = 0) -> np.ndarray:
        """Return N(<M_V) for rows of parameters. The number of faint galaxies is a Poisson draw."""
        states = self._state_of(np.atleast_2d(parameters))
        return self.progenitors(states, np.random.default_rng(seed))[0].n_brighter_than(m_v)

    # The rest is for hpcmdf's own sampler, which works on whole states (see `layout`).

    def walk(
        self,
        rng: np.random.Generator,
        start: np.ndarray,
        steps: int,
        draws: int = 1,
        *,
        floor: float = -np.inf,
        power: float = 1.0,
        sharpness: float = 1.0,
    ) -> Walk:
        """Walk from `start`, and return `draws` states that are `steps` apart.

        The kernel's `walk` explains `floor`, `power` and `sharpness`. It writes only to copies, so
        threads may share a model.
        """
        m = self.constants
        components = np.zeros(m.n_groups * (m.per_group + 1) + 1, layout.COMPONENT)
        components["parameters"] = np.nan
        channels, states = self._channels.copy(), np.empty((draws, len(start)))
        records = (
            self._constants_array.copy(),
            self._groups.copy(),
            channels,
            components,
            self._known,
        )
        target = float(floor), float(power), float(sharpness)
        odds = self._chain_odds if power else self._nested_odds
        log_prior, log_like = walk(
            *records, self._nuisances, odds, rng, start.copy(), steps, target, states
        )
        return Walk(states, log_prior, log_like, channels, components)

    def evaluate(self, state: np.ndarray) -> Walk:
        """Return ln prior, ln L and the expected histograms at one state."""
        return self.walk(_UNUSED_GENERATOR, state, 0)

    def galaxies(self, states: np.ndarray) -> np.ndarray:
        """Return a view of the states' galaxies, by (..., group, listed galaxy, value)."""
        m = self.constants
        shape = (*states.shape[:-1], m.n_groups, m.per_group, PER_GALAXY)
        return states[..., m.galaxies :].reshape(shape, copy=False)

    def ln_heights(self, states: np.ndarray) -> np.ndarray:
        """Return ln of the height of each group's luminosity function, by (state, group)."""
        unlabelled = self._groups["unlabelled"][: self.constants.n_groups]
        return np.transpose([prior.ln_height(states.T, *group) for group in enumerate(unlabelled)])

    def known_galaxies(self, states: np.ndarray) -> np.ndarray:
        """Return which listed galaxy each known progenitor is, by (state, known progenitor)."""
        m, choices = self.constants, self._known["n_galaxies"]
        quantiles = ndtr(states[:, m.known_galaxies : m.galaxies])
        chosen = np.minimum(quantiles * choices, choices - 1).astype(int)
        return self._known["first_galaxy"] + chosen

    def progenitors(
        self, states: np.ndarray, rng: np.random.Generator
    ) -> tuple[Progenitors, np.ndarray]:
        """Return each state's galaxies, and the unlisted ones' counts by (state, group, bin)."""
        log_l, edges = self.galaxies(states)[..., LOG_L], self.settings.bin_edges
        limits = np.append(log_luminosity(edges[:-1]), np.inf)
        limits = np.minimum(limits, log_l.min(axis=2, keepdims=True)) - self.constants.host_log_l
        exponent = self.ln_heights(states)[..., None] - states[:, SLOPE, None, None] * (
            prior.LN_10 * limits
        )
        counts = rng.poisson(np.clip(-np.diff(np.exp(exponent)), 0, 1e9)).astype(np.int32)
        listed = magnitude(log_l).reshape(len(states), -1).astype(np.float32)
        return Progenitors(edges, counts.sum(axis=1, dtype=np.int32), listed, spread=True), counts

    def states_at(self, cube: np.ndarray) -> np.ndarray:
        """Map points of the unit cube to whole states that follow the prior."""
        m, points = self.constants, np.clip(cube.reshape(-1, self.ndim), 1e-15, 1 - 1e-15)
        states = np.zeros((len(points), self._state_size))
        states[:, self._free] = ndtri(points)
        low, high = ndtr(np.log(np.divide(priors.SLOPES, priors.SLOPE)) / priors.SLOPE_SCATTER)
        deviate = ndtri(low + points[:, 1] * (high - low))
        states[:, SLOPE] = priors.SLOPE * np.exp(priors.SLOPE_SCATTER * deviate)
        galaxies = self.galaxies(states)
        quantiles = points[:, -galaxies[0].size :: PER_GALAXY].reshape(galaxies.shape[:-1])
        self._set_luminosities(states, _ln_amplitude_at(points[:, 0], m.halo_chance), quantiles)
        typical = prior.typical_mean(m, states.T[..., None, None], galaxies[..., LOG_L])
        galaxies[..., MEAN] = typical + m.scatter * galaxies[..., MEAN]
        typical = prior.typical_ln_width(m, galaxies[..., LOG_L])
        galaxies[..., LN_WIDTH] = typical + priors.WIDTH_SCATTER * galaxies[..., LN_WIDTH]
        return states.reshape(*cube.shape[:-1], -1)

    def _set_luminosities(
        self, states: np.ndarray, ln_amplitude: np.ndarray, quantiles: np.ndarray
    ) -> None:
        """Set each state's height and its galaxies' log L, from a uniform number for each galaxy.

        Galaxies arrive from bright to faint, as a Poisson process of unit rate that the groups
        share. One that arrives a time t after the first has L / L_1 = (1 + t / A)^(-1 / slope).
        Arrays are by (state, group, galaxy).
        """
        m, slope = self.constants, states[:, SLOPE, None, None]
        amplitude = np.exp(ln_amplitude)[:, None, None]
        states[:, LN_HEIGHT] = 0  # For now, to find the groups' relative weights.
        weights = np.exp(self.ln_heights(states))[..., None]
        shares = weights / weights.sum(axis=1, keepdims=True)
        arrivals = np.cumsum(-np.log1p(-quantiles), axis=2) / shares
        first = arrivals.min(axis=(1, 2), keepdims=True)
        expected_brighter = amplitude + arrivals - first
        over_main = (expected_brighter / amplitude) ** (-1 / slope)
        unlisted = shares * (expected_brighter * over_main)[..., -1:] * slope / (1 - slope)
        light = (over_main.sum(axis=2, keepdims=True) + unlisted).sum(axis=1, keepdims=True)
        # The first arrival's time is used nowhere else, so it is free to draw the total light.
        log_main_over_host = m.host_log_l_err * ndtri(-np.expm1(-first)) - np.log10(light)
        self.galaxies(states)[..., LOG_L] = m.host_log_l + log_main_over_host + np.log10(over_main)
        height = amplitude * 10 ** (slope * log_main_over_host) / weights.sum(axis=1, keepdims=True)
        states[:, LN_HEIGHT] = np.log(height).ravel()

    def _state_of(self, parameters: ArrayLike) -> np.ndarray:
        state = np.zeros((*np.shape(parameters)[:-1], self._state_size))
        state[..., self._free] = parameters
        return state

    def _prefixes(self) -> list[str]:
        names = self.group_names
        return [""] if len(names) == 1 else [f"{name or 'unlabelled'}_" for name in names]

    def _nuisance_names(self) -> dict[int, str]:
        """Name the nuisances that matter to these stars, by their places in a state."""
        m, zero_point_errs = self.constants, self.histograms["zero_points"][:, 1]
        names = {layout.INTERCEPT: "zero_point"} if m.intercept_err else {}
        if m.relation_slope_err:
            names[layout.RELATION_SLOPE] = "relation_slope"
        names[layout.OUTLIERS] = "outliers"
        if self.histograms["membership"].min() < 1:
            for place, name in enumerate(_CONTAMINANT_NAMES, layout.CONTAMINANT):
                names[place] = f"contaminant_{name}"
        if m.n_groups > 1:
            for place, prefix in enumerate(self._prefixes(), layout.GROUP_WEIGHTS):
                names[place] = f"{prefix}weight"
        for sample, err in enumerate(zero_point_errs):
            if err:
                names[m.sample_zero_points + sample] = f"sample_{sample + 1}_zero_point"
            if m.n_groups > 1:
                names[m.sample_scales + sample] = f"sample_{sample + 1}_stars_per_light"
        for place, name in enumerate(self.settings.known, m.known_galaxies):
            names[place] = f"{name}_identity"
        return names

    def _cumulative_chances(self, usual_odds: dict[str, int]) -> np.ndarray:
        """Return the moves' cumulative chances.

        The odds of the moves that change only one group grow with the number of galaxies.
        """
        odds, n_groups = dict(usual_odds), self.constants.n_groups
        odds["change_group_weight"] *= n_groups > 1
        odds["rescale_group"] *= n_groups > 1
        odds["change_nuisance"] *= len(self._nuisances)
        odds["jump_height"] *= n_groups == 1
        weights = np.array(list(odds.values()), float)
        weights[:ONE_GROUP_MOVES] *= n_groups * self.constants.per_group / 10
        cumulative = np.cumsum(weights)
        return cumulative / cumulative[-1]

    def _group_records(self) -> np.ndarray:
        groups, of_channel = np.zeros(len(self.group_names), layout.GROUP), self.histograms["group"]
        groups["first_channel"] = np.searchsorted(of_channel, range(len(groups)))
        groups["last_channel"] = np.searchsorted(of_channel, range(len(groups)), "right") - 1
        groups["unlabelled"] = [len(groups) > 1 and not name for name in self.group_names]
        groups["n_stars"] = np.bincount(of_channel, self._channels["total"])
        # A tenth of the softening is left in, so that a group of only mislabelled stars has a size.
        own = self._channels["group_size"] - 0.9 * self._channels["softening"] + 1e-9
        sizes = np.bincount(of_channel, own) / np.bincount(of_channel)
        groups["likely_log_l"] = self.constants.host_log_l + np.log10(sizes / sizes.sum())
        # The kernel keeps a second copy of each group, for the proposal.
        return np.tile(groups, 2).astype(layout.GROUP)

    def _known_records(self) -> np.ndarray:
        m, rows = self.constants, []
        pairs = zip(self.settings.known.values(), self.histograms["known_groups"], strict=True)
        for known, group in pairs:
            among = (
                (0, m.n_groups * m.per_group) if group < 0 else (group * m.per_group, m.per_group)
            )
            light = (log_luminosity(known.m_v), known.m_v_err / 2.5) if known.m_v else (0, np.inf)
            mean = (0, np.inf) if known.feh is None else (known.feh, known.feh_err)
            rows.append((*among, *light, *mean))
        return np.array(rows, layout.KNOWN)


_UNUSED_GENERATOR = np.random.default_rng(0)
"""The kernel always takes a generator, although a walk of no steps draws nothing from it."""


def _model_record(settings: FitSettings, n_groups: int, histograms: Arrays) -> np.ndarray:
    models, relation = np.zeros(1, layout.MODEL), settings.relation
    m = models.view(np.recarray)[0]
    m.n_groups, n_samples = n_groups, len(histograms["windows"])
    m.per_group = _listed_per_group(n_groups, histograms["known_groups"])
    m.sample_zero_points = layout.GROUP_WEIGHTS + n_groups
    m.sample_scales = m.sample_zero_points + n_samples
    m.known_galaxies = m.sample_scales + n_samples
    m.galaxies = m.known_galaxies + len(settings.known)
    m.host_log_l, m.host_log_l_err = log_luminosity(settings.m_v), settings.m_v_err / 2.5
    m.halo_chance = priors.halo_chance(settings.m_v, settings.halo_chance)
    m.intercept, m.intercept_err = relation.intercept, settings.intercept_err
    m.relation_slope, m.relation_slope_err = relation.slope, settings.slope_err
    m.scatter = max(relation.scatter, _LEAST_SCATTER)
    m.ln_width_faint, m.ln_width_bright = np.log(relation.width_at(np.array(priors.WIDTH_LOG_L)))
    return models


def _listed_per_group(n_groups: int, known_groups: np.ndarray) -> int:
    """Return how many galaxies a state lists in each group: 10 if there is one, and at least 4.

    Known progenitors add to that, since each must be a listed galaxy.
    """
    usual = max(4, round(10 / np.sqrt(n_groups)))
    most_in_one = int(np.bincount(known_groups[known_groups >= 0]).max(initial=0))
    return max(usual + max(0, len(known_groups) - 1) // min(n_groups, 2), most_in_one + 1)


def _ln_amplitude_at(quantiles: np.ndarray, halo_chance: float) -> np.ndarray:
    edges = np.log(np.geomspace(*priors.AMPLITUDES, 301))
    cumulative = np.cumsum(prior.amplitude_density((edges[1:] + edges[:-1]) / 2, halo_chance))
    return np.interp(quantiles, np.append(0, cumulative / cumulative[-1]), edges)
