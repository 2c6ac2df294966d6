"""The step that reads a census's surveys and satellites, and prepares them for the estimator.

It runs once for a census. Every block of pointings reads its arrays, and the archive keeps them in
the group "observed".
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hpcmdf.core.work import Arrays, Context, Dataset, Step
from hpcmdf.errors import InputError
from hpcmdf.satellites import paper
from hpcmdf.satellites.forecast import forecast_arrays
from hpcmdf.satellites.hosts.profile import Einasto
from hpcmdf.satellites.observed.catalogue import SatelliteTable
from hpcmdf.satellites.observed.sample import SAMPLE_DATASETS, SatelliteSample
from hpcmdf.satellites.realizations import radial, survey_maps
from hpcmdf.satellites.realizations.blocks import MODULUS_PER_E_FOLD
from hpcmdf.satellites.realizations.settings import SharedSettings
from hpcmdf.satellites.realizations.sizes import TYPICAL_SIZES, Sizes, fit_sizes
from hpcmdf.satellites.surveys.sky import WHOLE_SKY
from hpcmdf.satellites.surveys.survey import DELVE_CENSUS, Coverage, Survey

LEAST_SEEN = 1e-5
"""If the surveys see a smaller fraction of the satellites, a count means little and is slow."""
LEAST_SEEN_UNASKED = 1e-3
"""The count goes on past `faintest` only while the surveys see at least this fraction."""
WELL_MEASURED = 0.3
"""The largest error in M_V of a satellite that sets a floor under the count."""

INPUT_DATASETS = SAMPLE_DATASETS | {
    "m_v_err": Dataset("mag", "The error of M_V at a fixed distance"),
    "distance_err": Dataset("kpc", "The error of the distance"),
    "classical": Dataset("", "Whether it is as bright as the complete limit"),
    "known_m_v": Dataset(
        "mag", "M_V of every satellite in the catalogue and in range, used or not"
    ),
    "known_is_sure": Dataset("", "Whether that is surely a galaxy, and its M_V is well measured"),
    "member": Dataset("", "Which surveys (columns) found it"),
    "radial_weight": Dataset("", "Its weight in the completeness-corrected radial distribution"),
    "seen_by_shell": Dataset("", "The share seen at each satellite's M_V (rows), by distance"),
    "findable_by_shell": Dataset("", "The chance that its own surveys would find it in each shell"),
    "limits": Dataset(
        "", "The brightest and faintest M_V that are extrapolated, and the outer radius in kpc"
    ),
    "sizes": Dataset("", "The size relation: median pc at M_V = -6, slope and scatter; or NaN"),
    "area": Dataset("deg2", "Each survey's area"),
    "planned": Dataset("", "Only from version 0.1.0: whether the survey is a planned one"),
    "cones": Dataset("", "Each cone's axis, and the cosine of its radius (2 for a footprint)"),
    "reach": Dataset("", "Only from version 0.1.0: a* and b* of each sharp survey"),
    "depth": Dataset("", "A sharp survey sees to M_V = first - second x log10(kpc). Else NaN."),
    "layer": Dataset("", "-1 for a sharp survey. Others with the same number do not overlap."),
    "cells": Dataset("", "An octahedral map of the sky, with a bit for each footprint"),
    "efficiency": Dataset(
        "",
        "The chance of detection by M_V in steps of 0.05 (rows). After a column of zeros, each"
        " survey has 256 columns that rise by 0.01 dex in distance to the outer radius.",
    ),
}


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
        self._refuse_if_too_few_seen(scope)
        self.limits = replace(scope, faintest=self._last_magnitude(scope.faintest)).limits
        """The scope's limits, with the faint one moved to where the estimator stops."""

    def by_shell(self, m_v: np.ndarray) -> np.ndarray:
        """Return the share seen by (M_V, shell of distance), as if no surveys overlapped."""
        seen = [chance(m_v, self.shell_centres) for chance in self.chances]
        return np.tensordot([c.area / WHOLE_SKY for c in self._coverages], seen, 1)

    def arrays(self) -> Arrays:
        """Return the arrays for the estimator that depend on the satellites' sizes."""
        sizes = list(dict(self._sizes).values()) if self._sizes else [np.nan] * 3
        return {
            "efficiency": survey_maps.efficiency_table(self._coverages, self.chances, self.limits),
            "limits": np.array(self.limits),
            "sizes": np.array(sizes),
        }

    def _typical(self, m_v: np.ndarray) -> np.ndarray:
        """Return the share seen at each M_V, for the paper's profile in a host of 1e12 Msun."""
        return _seen_fraction(self.by_shell(m_v), Einasto.of_paper(1e12), self._outer_radius)

    def _refuse_if_too_few_seen(self, scope: Scope) -> None:
        m_v = np.linspace(scope.complete_to, scope.faintest, 19)
        if len(blind := m_v[self._typical(m_v) < LEAST_SEEN]):
            raise InputError(
                f"At M_V = {blind[0]:.1f} the surveys see under one satellite in"
                f" {1 / LEAST_SEEN:,.0f}, so the count has no useful bound. Check their areas and"
                " responses, or end the count at a brighter magnitude with `faintest`."
            )

    def _last_magnitude(self, faintest: float) -> float:
        """Return the M_V at which the estimator stops.

        The count at one magnitude depends on the next fainter satellite. So the estimator goes on
        to `paper.LAST_MAGNITUDE` even if `faintest` is brighter, as long as the surveys see enough.
        """
        if faintest >= paper.LAST_MAGNITUDE:
            return faintest
        m_v = np.linspace(faintest, paper.LAST_MAGNITUDE, 19)
        usable = np.logical_and.accumulate(self._typical(m_v) >= LEAST_SEEN_UNASKED).sum()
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
    """Return weights that correct the satellites' distances for incompleteness (equation 4)."""
    chance = _chance_to_find_again(sample, chances, sample.satellites["distance"])
    np.fill_diagonal(chance, 1)
    return sample.weights / np.maximum(sample.weights @ chance, 1e-9)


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
    sample = SatelliteSample(sources, scope.complete_to, lmc)
    sample.keep_within(scope.outer_radius, max(scope.faintest, paper.LAST_MAGNITUDE))
    sample.keep_found(coverages)
    _refuse_default_surveys_if_wrong(scope, sample)
    coverages = sample.selections(coverages)
    sizes = (scope.sizes or TYPICAL_SIZES) if planned else None
    if any(coverage.depends_on_size for coverage in coverages):
        m_v, distance, size = (sample.satellites[name] for name in ("m_v", "distance", "size"))
        sizes = scope.sizes or fit_sizes(m_v, distance, size, sample.found_by, coverages)
    completeness = Completeness(scope, coverages, sizes)
    last = completeness.limits[1]
    sample.keep_within(scope.outer_radius, last)

    magnitudes = np.append(sample.satellites["m_v"][~sample.classical].clip(max=last), last)
    return {
        **survey_maps.map_surveys(coverages),
        **completeness.arrays(),
        **forecast_arrays(coverages, list(map(Coverage, planned)), sample, scope.limits),
        **_known_arrays(sample, scope.outer_radius),
        **sample.arrays((*scope.surveys, *planned), "m_v_err", "distance_err"),
        "seen_by_shell": completeness.by_shell(magnitudes),
        "findable_by_shell": _chance_to_find_again(
            sample, completeness.chances, completeness.shell_centres
        ),
        "classical": sample.classical,
        "member": sample.found_by,
        "radial_weight": _radial_weights(sample, completeness.chances),
    }


INPUTS = Step("surveys and satellites", 3, _prepare_inputs)
