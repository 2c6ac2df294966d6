"""The steps of `kind: census-mocks`, which make mock skies and estimate their counts.

A mock is made with plain NumPy, from its satellites' own sizes and the footprint itself. So it
shares none of the estimator's tables or maps, and can show up errors in them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from hpcmdf.core.counts import is_counted
from hpcmdf.core.work import Arrays, Context, Step
from hpcmdf.errors import InputError
from hpcmdf.satellites import paper
from hpcmdf.satellites.hosts.tracers import isotropic
from hpcmdf.satellites.realizations.blocks import observer_position
from hpcmdf.satellites.realizations.curves import Curves
from hpcmdf.satellites.realizations.inputs import Completeness, Scope
from hpcmdf.satellites.realizations.kernel.layout import EXTRAPOLATED
from hpcmdf.satellites.realizations.sizes import fit_sizes
from hpcmdf.satellites.realizations.survey_maps import map_surveys
from hpcmdf.satellites.surveys.responses import PIVOT_SIZE
from hpcmdf.satellites.surveys.survey import Coverage, Survey
from hpcmdf.satellites.validation.result import METHODS, PERCENTS


@dataclass(frozen=True)
class MockOptions:
    """What each mock depends on, besides its host and surveys."""

    classical: int
    total: float
    edge: float
    pointings: int
    isotropic: bool
    fit_sizes: bool


@dataclass(frozen=True)
class MockSky:
    """The satellites of one mock that are fainter than `complete_to`, sorted from the brightest."""

    m_v: np.ndarray
    size: np.ndarray
    distance: np.ndarray
    found_by: np.ndarray
    """Which surveys (columns) found it."""
    chance_ratio: np.ndarray
    """Its true chance of detection over the one that the estimator assumes, or 0 if that is 0."""


def scored_magnitudes(scope: Scope) -> np.ndarray:
    """Return the magnitudes at which counts are compared with the truth: every 0.2 mag."""
    fifths = np.arange(np.ceil(5 * scope.complete_to - 1e-6), 5 * scope.faintest + 1e-6)
    return fifths / 5 + 0.0  # Adding 0 turns -0.0 into 0.0.


def _magnitudes(options: MockOptions, scope: Scope, rng: np.random.Generator) -> np.ndarray:
    """Draw the sorted M_V of the satellites that are not classical, from a power law."""
    slope = np.log(options.total / options.classical) / -scope.complete_to
    most = options.total * np.exp(slope * scope.faintest)
    ranks = rng.uniform(options.classical, most, rng.poisson(most - options.classical))
    return np.log(np.sort(ranks) / options.total) / slope


def _offsets(
    host: Arrays, count: int, options: MockOptions, outer_radius: float, rng: np.random.Generator
) -> np.ndarray:
    """Draw tracers' positions relative to a random observer, and rotate them all at random."""
    from scipy.spatial.transform import Rotation

    observer = observer_position(int(rng.integers(paper.OBSERVERS)))
    tracers = rng.permutation(host["tracers"])
    positions = tracers[rng.random(len(tracers)) < tracers[:, 3], :3]
    if options.isotropic:
        positions = isotropic(np.linalg.norm(positions, axis=1), rng)
    radii = host["fitted_radii"][0]
    while True:
        offsets = positions - observer
        offsets = offsets[np.linalg.norm(offsets, axis=1) <= outer_radius]
        if len(offsets) >= count:
            return Rotation.random(None, rng).apply(offsets[:count].astype(float))
        # The host has run out. Its fitted radii are evenly spaced in the cube root of N(<r).
        more = np.interp(np.cbrt(rng.random(count)), np.linspace(0, 1, len(radii)), radii)
        positions = np.vstack([positions, isotropic(more, rng)])


def make_sky(
    options: MockOptions,
    scope: Scope,
    coverages: Sequence[Coverage],
    host: Arrays,
    rng: np.random.Generator,
) -> MockSky:
    """Draw one mock's satellites, put them on the host's tracers, and survey them."""
    m_v = _magnitudes(options, scope, rng)
    offsets = _offsets(host, len(m_v), options, scope.outer_radius, rng)
    distance = np.linalg.norm(offsets, axis=1)
    size = np.full(len(m_v), PIVOT_SIZE)
    if scope.sizes:
        size = scope.sizes.at(m_v, rng.standard_normal(len(m_v)))
    assumed, true = np.zeros((2, len(coverages), len(m_v)))
    for row, coverage in enumerate(coverages):
        covered, response = coverage.covers(offsets / distance[:, None]), coverage.survey.response
        true[row] = assumed[row] = covered * coverage.efficiency(m_v, distance, size)
        if response.sharp:
            softened, _ = response.model_copy(update={"edge": options.edge}).efficiency()
            true[row] = covered * softened(m_v, distance, size)
    found_by = (rng.random(len(m_v)) < true).T
    assumed, true = assumed.max(axis=0), true.max(axis=0)
    ratio = np.divide(true, assumed, out=np.zeros_like(true), where=assumed > 0)
    return MockSky(m_v, size, distance, found_by, ratio)


def _coverages(surveys: tuple[Survey, ...]) -> list[Coverage]:
    """Return the surveys with their files read. Every unit needs them, so they are cached."""
    statuses = [file.stat() for survey in surveys for file in survey.files]
    return _read_surveys(surveys, tuple((each.st_mtime_ns, each.st_size) for each in statuses))


@lru_cache(maxsize=4)
def _read_surveys(surveys: tuple[Survey, ...], versions: object) -> list[Coverage]:
    return [Coverage(survey) for survey in surveys]


def _prepare_surveys(context: Context, scope: Scope) -> Arrays:
    coverages = _coverages(scope.surveys)
    if not scope.sizes and any(coverage.depends_on_size for coverage in coverages):
        raise InputError("A response depends on size, so set the mock satellites' `sizes`.")
    completeness = Completeness(scope, coverages, scope.sizes)
    return {**map_surveys(coverages), **completeness.arrays(), "m_v": scored_magnitudes(scope)}


def _score_mocks(context: Context, options: MockOptions, scope: Scope, mocks: int) -> Arrays:
    """Make several mocks. Return their true and found counts, and each method's estimates."""
    from hpcmdf.satellites.realizations.kernel.estimators import estimate, host_from, sky_from

    surveys, prepared = (dict(arrays) for arrays in context.inputs)
    scope = replace(scope, faintest=float(surveys["limits"][1]))
    coverages, sky = _coverages(scope.surveys), sky_from(surveys)
    hosts = [
        host_from(prepared, observer_position(observer), scope.outer_radius, options.isotropic)
        for observer in range(paper.OBSERVERS)
    ]

    def estimates(method: str, mock: MockSky, rng: np.random.Generator) -> np.ndarray:
        # Tollerud's method takes only what is inside its completeness volume (appendix D).
        used = mock.found_by.any(axis=1) & ((mock.chance_ratio > 0) | (method == "newton"))
        m_v = np.append(mock.m_v[used], scope.faintest)
        # It also costs more and scatters less, so it gets fewer pointings.
        pointings = options.pointings if method == "newton" else max(5, options.pointings // 10)
        role = np.full((pointings, len(m_v)), EXTRAPOLATED, np.uint8)
        weight = 1 / mock.chance_ratio[used] if method == "tollerud" else None
        arguments = (sky, m_v, role, options.classical, (0, pointings), rng, weight)
        counts = np.vstack([estimate(method, host, *arguments)[0] for host in hosts])
        curves = Curves(counts, np.array([[scope.complete_to, *m_v]], np.float32), np.empty(0))
        return curves.percentiles(surveys["m_v"], PERCENTS).T

    rows = []
    for rng in context.rng.spawn(mocks):
        mock = make_sky(options, scope, coverages, prepared, rng)
        if options.fit_sizes and scope.sizes:
            sizes = fit_sizes(mock.m_v, mock.distance, mock.size, mock.found_by, coverages)
            sky = sky_from({**surveys, **Completeness(scope, coverages, sizes).arrays()})
        counts = {
            name: options.classical + is_counted(m_v, surveys["m_v"]).sum(axis=0)
            for name, m_v in [("true", mock.m_v), ("found", mock.m_v[mock.found_by.any(axis=1)])]
        }
        rows.append(counts | {method: estimates(method, mock, rng) for method in METHODS})
    return {name: np.array([row[name] for row in rows], np.float32) for name in rows[0]}


MOCK_SURVEYS = Step("surveys of mock skies", 3, _prepare_surveys)
MOCKS = Step("mock skies", 2, _score_mocks)
