"""The surveys and the satellites that they found, made ready for the estimator."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hpcmdf.core.work import Arrays, Context, Step, pack_json
from hpcmdf.errors import InputError
from hpcmdf.satellites import paper
from hpcmdf.satellites.hosts.profile import Einasto
from hpcmdf.satellites.observed.catalogue import SatelliteTable
from hpcmdf.satellites.observed.sample import SatelliteSample
from hpcmdf.satellites.realizations.settings import SharedSettings
from hpcmdf.satellites.realizations.survey_maps import efficiency_tables, lay_out
from hpcmdf.satellites.surveys.coverage import Coverage
from hpcmdf.satellites.surveys.responses import Sizes
from hpcmdf.satellites.surveys.sky import WHOLE_SKY
from hpcmdf.satellites.surveys.survey import Survey

LEAST_SEEN = 1e-5
"""Below this fraction of satellites seen, a count means little and takes very long."""


@dataclass(frozen=True)
class Scope:
    """What is counted, and by which surveys."""

    surveys: tuple[Survey, ...]
    planned: tuple[Survey, ...]
    sizes: Sizes | None
    complete_to: float
    faintest: float
    outer_radius: float

    @classmethod
    def of(cls, model: SharedSettings) -> Scope:
        planned = model.all_surveys[len(model.surveys) :]
        limits = model.complete_to, model.faintest, model.outer_radius
        return cls(model.surveys, planned, model.sizes, *limits)


def sky_of(scope: Scope, coverages: Sequence[Coverage], sizes: Sizes | None) -> Arrays:
    limits = scope.complete_to, scope.faintest, scope.outer_radius
    _refuse_blindness(scope, coverages[: len(scope.surveys)], sizes)
    return {
        **lay_out(coverages),
        "efficiency": efficiency_tables(coverages, sizes, *limits),
        "planned": np.arange(len(coverages)) >= len(scope.surveys),
        "limits": np.array(limits),
        "sizes": np.array([sizes.median, sizes.slope, sizes.scatter] if sizes else [np.nan] * 3),
    }


def _shells(outer_radius: float) -> np.ndarray:
    return np.geomspace(2, outer_radius, 40)


def _seen_by_shell(
    m_v: np.ndarray, scope: Scope, coverages: Sequence[Coverage], sizes: Sizes | None
) -> np.ndarray:
    """Roughly: as if no surveys overlapped."""
    distance = _shells(scope.outer_radius)[1:]
    return np.sum(
        [c.area / WHOLE_SKY * c.chance(m_v[:, np.newaxis], distance, sizes) for c in coverages], 0
    )


def _seen_fraction(by_shell: np.ndarray, profile: Einasto, outer_radius: float) -> np.ndarray:
    # The Sun is off centre, so the density near it is level.
    radii = np.maximum(edges := _shells(outer_radius), paper.SOLAR_RADIUS)
    return by_shell @ np.diff(profile.fraction_within(radii, outer_radius) * (edges / radii) ** 3)


def likely_tracers(observed: Arrays, profile: Einasto) -> float:
    """Roughly how many tracers a realization goes through."""
    seen = _seen_fraction(observed["seen_by_shell"], profile, observed["limits"][2])
    return float(np.sum(1 / seen.clip(LEAST_SEEN)))


def _refuse_blindness(scope: Scope, coverages: Sequence[Coverage], sizes: Sizes | None) -> None:
    m_v = np.linspace(scope.complete_to, scope.faintest, 19)
    by_shell = _seen_by_shell(m_v, scope, coverages, sizes)
    seen = _seen_fraction(by_shell, Einasto.of_paper(1e12), scope.outer_radius)
    if np.min(seen) < LEAST_SEEN:
        raise InputError(
            f"At M_V = {m_v[np.argmax(seen < LEAST_SEEN)]:.1f} the surveys see under one satellite"
            f" in {1 / LEAST_SEEN:,.0f}, so the count has no useful bound. Check their areas and"
            " responses, or end the count at a brighter magnitude with `faintest`."
        )


def _radial_weights(
    satellites: np.ndarray, member: np.ndarray, coverages: Sequence[Coverage], sizes: Sizes | None
) -> np.ndarray:
    """Equation 4. A satellite that no survey lists is classical, and seen at any distance."""
    chance = np.zeros((len(satellites), len(satellites)))
    chance[~member.any(axis=1)] = 1
    for found, coverage in zip(member.T, coverages, strict=True):
        seen = coverage.chance(satellites["m_v"][found, None], satellites["distance"], sizes)
        chance[found] = np.maximum(chance[found], seen)
    np.fill_diagonal(chance, 1)
    own = satellites["p_galaxy"] * (1 - satellites["p_lmc"])
    return own / np.maximum(own @ chance, 1e-9)


def _prepare_inputs(
    context: Context, scope: Scope, sources: tuple[SatelliteTable, ...], lmc: bool
) -> Arrays:
    coverages = [Coverage(survey) for survey in (*scope.surveys, *scope.planned)]
    done = coverages[: len(scope.surveys)]
    sample = SatelliteSample(sources, scope.complete_to)
    sample.keep_within(scope.outer_radius, scope.faintest)
    member = sample.keep_found(done)
    satellites, classical = sample.satellites, sample.classical
    if not lmc:
        satellites["p_lmc"] = 0
    sizes = None
    if any(coverage.depends_on_size for coverage in coverages):
        found = satellites[~classical]
        sizes = scope.sizes or Sizes.fit(found["m_v"], found["size"])
    steps = np.append(satellites["m_v"][~classical].clip(max=scope.faintest), scope.faintest)
    numbers = ("m_v", "m_v_err", "distance", "distance_err", "p_lmc", "p_galaxy")
    return {
        **sky_of(scope, coverages, sizes),
        **{name: satellites[name].copy() for name in numbers},
        "name": np.array([name.encode() for name in satellites["name"]]),
        "seen_by_shell": _seen_by_shell(steps, scope, done, sizes),
        "classical": classical,
        "member": member,
        "radial_weight": _radial_weights(satellites, member, done, sizes),
        "dropped": pack_json(sample.dropped),
    }


INPUTS = Step("surveys and satellites", 1, _prepare_inputs)
