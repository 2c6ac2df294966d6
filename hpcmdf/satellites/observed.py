"""The surveys and the satellites that they found, made ready for the estimator."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.satellites import grids, known, paper
from hpcmdf.satellites.profile import Einasto
from hpcmdf.satellites.responses import PIVOT_SIZE, Sizes
from hpcmdf.satellites.settings import Model
from hpcmdf.satellites.surveys import WHOLE_SKY, Coverage, Survey, efficiency_tables, lay_out
from hpcmdf.work import Arrays, Context, Step, pack_json

LEAST_SEEN = 1e-5
"""Below this fraction of satellites seen, a count means little and takes very long."""

NO_VALUE, NO_POSITION, LISTED_ELSEWHERE = SUSPECT = (
    "no M_V or distance",
    "no position",
    "listed under other surveys",
)
"""The reasons for leaving a satellite out that may be a slip in its table."""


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
    def of(cls, model: Model) -> Scope:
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


def likely_dealt(observed: Arrays, profile: Einasto) -> float:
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


def _membership(satellites: np.ndarray, coverages: Sequence[Coverage]) -> np.ndarray:
    """Which surveys found each satellite.

    By position, a survey found those in its footprint that it had at least an even chance to see:
    the others are the finds of deeper searches.
    """
    placed = np.array([surveys is None for surveys in satellites["surveys"]], bool)
    member = np.zeros((len(satellites), len(coverages)), bool)
    for column, coverage in zip(member.T, coverages, strict=True):
        name = coverage.survey.name
        column[:] = [name.lower() in (surveys or ()) for surveys in satellites["surveys"]]
        if placed.any():
            if not coverage.survey.placed:
                raise InputError(
                    f"The satellites have no survey column, so survey {name!r} needs its real"
                    " `footprint`, or the `ra` and `dec` of its cone. Or name the `survey` column."
                )
            rows = satellites[placed]
            size = np.nan_to_num(rows["size"], nan=PIVOT_SIZE)
            visible = coverage.efficiency(rows["m_v"], rows["distance"], size) >= 0.5
            column[placed] = visible & coverage.covers(grids.unit_vectors(rows["ra"], rows["dec"]))
    return member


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


def _observe(
    context: Context, scope: Scope, sources: tuple[known.SatelliteTable, ...], lmc: bool
) -> Arrays:
    coverages = [Coverage(survey) for survey in (*scope.surveys, *scope.planned)]
    done = coverages[: len(scope.surveys)]
    read = [known.read_satellites(source) for source in sources]
    satellites = np.concatenate([rows for rows, _ in read]) if read else known.of_paper()
    dropped = [["satellites", rule, count] for _, cuts in read for rule, count in cuts.items()]
    names, counts = np.unique(satellites["name"], return_counts=True)
    if repeated := [n for n in names[counts > 1] if n and not n.startswith("row ")]:
        raise InputError(
            f"{sources[-1].file}: {repeated[0]!r} is listed twice. Keep one row, and name all the"
            " surveys that found it there, as in SDSS+DES."
        )

    def drop(unwanted: np.ndarray, reason: str) -> np.ndarray:
        if unwanted.any():
            listing = ", ".join(satellites["name"][unwanted])
            dropped.append(["satellites", f"{reason}: {listing}", int(unwanted.sum())])
        return satellites[~unwanted]

    satellites = drop(np.isnan(satellites["m_v"] + satellites["distance"]), NO_VALUE)
    satellites = satellites[np.lexsort([satellites[n] for n in ("p_lmc", "distance", "m_v")])]
    satellites = drop(satellites["p_galaxy"] == 0, "not taken as galaxies")
    classical = satellites["m_v"].round(6) <= scope.complete_to
    satellites["m_v_err"][classical] = satellites["distance_err"][classical] = 0
    satellites["p_lmc"][classical | (not lmc)] = 0
    unplaced = np.isnan(satellites["ra"] + satellites["dec"]) & ~classical
    satellites = drop(unplaced & np.equal(satellites["surveys"], np.array(None)), NO_POSITION)
    # One whose errors could carry it inside the limits stays, and is judged in each realization.
    beyond = satellites["distance"] - 4 * satellites["distance_err"] > scope.outer_radius
    satellites = drop(beyond, f"beyond {scope.outer_radius:g} kpc")
    too_faint = satellites["m_v"] - 4 * satellites["m_v_err"] > scope.faintest
    satellites = drop(too_faint, f"fainter than M_V = {scope.faintest:g}")

    classical = satellites["m_v"].round(6) <= scope.complete_to
    satellites["surveys"][classical] = set()
    member = _membership(satellites, done)
    if not member.any():
        listed = sorted(set().union(*filter(None, satellites["surveys"])))
        raise InputError(
            f"None of the satellites was found by {' or '.join(s.name for s in scope.surveys)}. "
            + (f"Their surveys are named: {', '.join(listed)}. " if listed else "")
            + "Check the surveys' names, or give your own `satellites`."
        )
    kept = classical | member.any(axis=1)
    member, classical = member[kept], classical[kept]
    elsewhere = ~kept & np.array([bool(surveys) for surveys in satellites["surveys"]])
    others = ", ".join(sorted(set().union(*satellites["surveys"][elsewhere])))
    satellites = drop(elsewhere, f"{LISTED_ELSEWHERE} ({others})")
    satellites = drop(~kept[~elsewhere], "found by none of the surveys")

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
        "dropped": pack_json(dropped),
    }


OBSERVE = Step("surveys and satellites", 1, _observe)
