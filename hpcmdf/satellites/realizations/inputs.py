"""The surveys and the satellites that they found, made ready for the estimator."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hpcmdf.core.work import Arrays, Context, Step, pack_json
from hpcmdf.errors import InputError
from hpcmdf.satellites import paper
from hpcmdf.satellites.forecast import counts as forecasts
from hpcmdf.satellites.hosts.profile import Einasto
from hpcmdf.satellites.observed.catalogue import SatelliteTable
from hpcmdf.satellites.observed.sample import SatelliteSample
from hpcmdf.satellites.realizations import radial, survey_maps
from hpcmdf.satellites.realizations.blocks import MODULUS_PER_E_FOLD
from hpcmdf.satellites.realizations.settings import SharedSettings
from hpcmdf.satellites.realizations.sizes import TYPICAL_SIZES, Sizes, fit_sizes
from hpcmdf.satellites.surveys.coverage import Coverage
from hpcmdf.satellites.surveys.sky import WHOLE_SKY
from hpcmdf.satellites.surveys.survey import DELVE_CENSUS, Survey

LEAST_SEEN = 1e-5
"""Below this fraction of satellites seen, a count means little and takes very long."""
LEAST_SEEN_UNASKED = 1e-3
"""Below this fraction, the count does not go on past the `faintest` that was asked for."""
WELL_MEASURED = 0.3
"""The largest error in M_V of a satellite that sets a floor under the count."""


@dataclass(frozen=True)
class Scope:
    """The settings that say what is counted, and by which surveys."""

    surveys: tuple[Survey, ...]
    sizes: Sizes | None
    complete_to: float
    faintest: float
    outer_radius: float

    @classmethod
    def of(cls, settings: SharedSettings) -> Self:
        return cls(**{name: getattr(settings, name) for name in cls.__annotations__})

    @property
    def limits(self) -> survey_maps.Limits:
        return self.complete_to, self.faintest, self.outer_radius


class Completeness:
    """The share of satellites that the surveys see, for one distribution of sizes."""

    def __init__(self, scope: Scope, coverages: Sequence[Coverage], sizes: Sizes | None) -> None:
        self._coverages, self._sizes = coverages, sizes
        widest = replace(scope, faintest=max(scope.faintest, paper.LAST_MAGNITUDE)).limits
        self.chances = [survey_maps.mean_chance(each, sizes, widest) for each in coverages]
        self._outer_radius = scope.outer_radius
        edges = radial.shells(scope.outer_radius)
        self.shell_centres = np.sqrt(edges[1:] * edges[:-1])
        self._refuse_blindness(scope)
        self.limits = replace(scope, faintest=self._last_magnitude(scope.faintest)).limits
        """The scope's limits, but down to the magnitude of the estimator's last draw."""

    def by_shell(self, m_v: np.ndarray) -> np.ndarray:
        """Return the share seen in each of `radial.shells` (columns), as if none overlapped."""
        seen = [chance(m_v, self.shell_centres) for chance in self.chances]
        return np.tensordot([c.area / WHOLE_SKY for c in self._coverages], seen, 1)

    def arrays(self) -> Arrays:
        """Return what the kernel needs besides `survey_maps.map_surveys`."""
        sizes = self._sizes
        return {
            "efficiency": survey_maps.efficiency_table(self._coverages, self.chances, self.limits),
            "limits": np.array(self.limits),
            "sizes": np.array(
                [sizes.median, sizes.slope, sizes.scatter] if sizes else [np.nan] * 3
            ),
        }

    def _typical(self, m_v: np.ndarray) -> np.ndarray:
        """Return the share seen at each M_V, for the paper's profile in a host of 1e12 Msun."""
        return _seen_fraction(self.by_shell(m_v), Einasto.of_paper(1e12), self._outer_radius)

    def _refuse_blindness(self, scope: Scope) -> None:
        m_v = np.linspace(scope.complete_to, scope.faintest, 19)
        if len(blind := m_v[self._typical(m_v) < LEAST_SEEN]):
            raise InputError(
                f"At M_V = {blind[0]:.1f} the surveys see under one satellite in"
                f" {1 / LEAST_SEEN:,.0f}, so the count has no useful bound. Check their areas and"
                " responses, or end the count at a brighter magnitude with `faintest`."
            )

    def _last_magnitude(self, faintest: float) -> float:
        """Return the M_V of the estimator's last draw.

        The count at one magnitude depends on the next fainter draw. So the draws go on to
        `paper.LAST_MAGNITUDE` even if `faintest` is brighter, as long as the surveys see enough.
        """
        if faintest >= paper.LAST_MAGNITUDE:
            return faintest
        m_v = np.linspace(faintest, paper.LAST_MAGNITUDE, 19)
        usable = int(np.cumprod(self._typical(m_v) >= LEAST_SEEN_UNASKED).sum())
        return float(m_v[max(usable - 1, 0)])


def _seen_fraction(by_shell: np.ndarray, profile: Einasto, outer_radius: float) -> np.ndarray:
    # The Sun is off centre, so the density is taken to be constant within SOLAR_RADIUS of it.
    radii = np.maximum(edges := radial.shells(outer_radius), paper.SOLAR_RADIUS)
    return by_shell @ np.diff(profile.fraction_within(radii, outer_radius) * (edges / radii) ** 3)


def likely_tracers(observed: Arrays, profile: Einasto) -> float:
    """Estimate how many tracers a realization goes through, for its cost."""
    seen = _seen_fraction(observed["seen_by_shell"], profile, observed["limits"][2])
    return float(np.sum(1 / seen.clip(LEAST_SEEN)))


def _chance_to_find_again(
    sample: SatelliteSample, chances: Sequence[survey_maps.Chance], distances: np.ndarray
) -> np.ndarray:
    """Return the chance that each satellite's own surveys would find it at other distances."""
    chance = np.zeros((len(sample.satellites), len(distances)))
    chance[sample.classical] = 1
    for found, survey_chance in zip(sample.found_by.T, chances, strict=True):
        seen = survey_chance(sample.satellites["m_v"][found], distances)
        chance[found] = np.maximum(chance[found], seen)
    return chance


def _radial_weights(sample: SatelliteSample, chances: Sequence[survey_maps.Chance]) -> np.ndarray:
    """Return the weights of the paper's equation 4."""
    satellites = sample.satellites
    chance = _chance_to_find_again(sample, chances, satellites["distance"])
    np.fill_diagonal(chance, 1)
    own = satellites["p_galaxy"] * (1 - satellites["p_lmc"])
    return own / np.maximum(own @ chance, 1e-9)


def _refuse_default_surveys_if_wrong(scope: Scope, sample: SatelliteSample) -> None:
    """Stop if `surveys` was left at its default, but the table is of other surveys' finds.

    A default survey would be taken to have found nothing, and the count would be far too low.
    """
    others = sorted(set().union(*(surveys or () for surveys in sample.left_out["surveys"])))
    one_found_none = not sample.found_by.any(axis=0).all()
    if others and one_found_none and scope.surveys == SharedSettings().surveys:
        raise InputError(
            f"The satellites' table lists finds of {', '.join(others)}, and none of one of the"
            " default surveys, sdss and des. Set `surveys` to those that found them. For the"
            f" DELVE census they are [{', '.join(DELVE_CENSUS)}]."
        )


def _sizes(scope: Scope, sample: SatelliteSample, coverages: Sequence[Coverage]) -> Sizes:
    if scope.sizes:
        return scope.sizes
    if any(coverage.depends_on_size for coverage in coverages):
        rows = sample.satellites
        return fit_sizes(rows["m_v"], rows["distance"], rows["size"], sample.found_by, coverages)
    return TYPICAL_SIZES


def _known_arrays(sample: SatelliteSample, outer_radius: float) -> Arrays:
    """Describe every known satellite within the outer radius, whether it is used or not."""
    known = np.concatenate([sample.satellites, sample.left_out])
    known = known[np.argsort(known["m_v"])]
    known = known[known["distance"] <= outer_radius]
    modulus_err = MODULUS_PER_E_FOLD * known["distance_err"] / known["distance"]
    well_measured = np.hypot(known["m_v_err"], modulus_err) <= WELL_MEASURED
    return {
        "known_m_v": known["m_v"].copy(),
        "known_is_sure": (known["p_galaxy"] == 1) & well_measured,
    }


def _prepare_inputs(
    context: Context,
    scope: Scope,
    sources: tuple[SatelliteTable, ...],
    lmc: bool,
    planned: tuple[Survey, ...],
) -> Arrays:
    coverages = [Coverage(survey) for survey in scope.surveys]
    sample = SatelliteSample(sources, scope.complete_to)
    sample.keep_within(scope.outer_radius, max(scope.faintest, paper.LAST_MAGNITUDE))
    sample.keep_found(coverages)
    _refuse_default_surveys_if_wrong(scope, sample)
    coverages = sample.selections(coverages)
    by_size = planned or any(coverage.depends_on_size for coverage in coverages)
    completeness = Completeness(
        scope, coverages, _sizes(scope, sample, coverages) if by_size else None
    )
    last = completeness.limits[1]
    sample.keep_within(scope.outer_radius, last)

    satellites, classical = sample.satellites, sample.classical
    if not lmc:
        satellites["p_lmc"] = 0
    draws = np.append(satellites["m_v"][~classical].clip(max=last), last)
    numbers = ("m_v", "m_v_err", "distance", "distance_err", "p_lmc", "p_galaxy")
    cited = [each for survey in (*scope.surveys, *planned) for each in survey.citations]
    return {
        **survey_maps.map_surveys(coverages),
        **completeness.arrays(),
        **forecasts.prepare(coverages, list(map(Coverage, planned)), sample, scope.limits),
        **_known_arrays(sample, scope.outer_radius),
        **{name: satellites[name].copy() for name in numbers},
        "name": np.array([name.encode() for name in satellites["name"]]),
        "seen_by_shell": completeness.by_shell(draws),
        "findable_by_shell": _chance_to_find_again(
            sample, completeness.chances, completeness.shell_centres
        ),
        "classical": classical,
        "by_position": sample.by_position,
        "member": sample.found_by,
        "radial_weight": _radial_weights(sample, completeness.chances),
        "dropped": pack_json(sample.dropped),
        "citations": pack_json(sample.citations + cited),
    }


INPUTS = Step("surveys and satellites", 2, _prepare_inputs)
