"""Make mock skies and estimate their counts.

A mock is made with plain NumPy, its satellites' own sizes and the footprint itself, so it shares
none of the estimator's tables or maps.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hpcmdf.core.work import Arrays, Context, Step
from hpcmdf.errors import InputError
from hpcmdf.satellites import paper
from hpcmdf.satellites.hosts.tracers import isotropic
from hpcmdf.satellites.realizations import grids
from hpcmdf.satellites.realizations.curves import Curves
from hpcmdf.satellites.realizations.inputs import Scope, sky_of
from hpcmdf.satellites.realizations.survey_maps import efficiency_tables
from hpcmdf.satellites.surveys.coverage import Coverage
from hpcmdf.satellites.surveys.responses import PIVOT_SIZE, Sizes

METHODS = ("newton", "tollerud")
PERCENTS = (16, 50, 84)


@dataclass(frozen=True)
class MockOptions:
    """What each mock depends on, besides its host and surveys."""

    classical: int
    total: float
    edge: float
    pointings: int
    isotropic: bool
    fit_sizes: bool

    def pointings_for(self, method: str) -> int:
        """Tollerud's method costs thirty times as much, and its narrow intervals need fewer."""
        return self.pointings if method == "newton" else max(5, self.pointings // 10)


@dataclass(frozen=True)
class MockSky:
    """Every satellite that is fainter than the complete limit, from the brightest on."""

    m_v: np.ndarray
    size: np.ndarray
    distance: np.ndarray
    found: np.ndarray
    inside: np.ndarray
    """Whether each survey (rows) covers it."""
    efficiency: np.ndarray
    """Its true chance of detection over the one that the estimator assumes, or 0 if that is 0."""


def scored_magnitudes(scope: Scope) -> np.ndarray:
    fifths = np.arange(np.ceil(5 * scope.complete_to - 1e-6), 5 * scope.faintest + 1e-6)
    return fifths / 5 + 0.0


def _magnitudes(options: MockOptions, scope: Scope, rng: np.random.Generator) -> np.ndarray:
    slope = np.log(options.total / options.classical) / -scope.complete_to
    most = options.total * np.exp(slope * scope.faintest)
    ranks = rng.uniform(options.classical, most, rng.poisson(most - options.classical))
    return np.log(np.sort(ranks) / options.total) / slope


def _offsets(
    host: Arrays, size: int, options: MockOptions, outer_radius: float, rng: np.random.Generator
) -> np.ndarray:
    """Random tracers as seen by a random observer, on a sky that is turned at random."""
    from scipy.spatial.transform import Rotation

    observer = grids.observer_position(int(rng.integers(paper.OBSERVERS)))
    tracers = rng.permutation(host["tracers"])
    positions = tracers[rng.random(len(tracers)) < tracers[:, 3], :3]
    if options.isotropic:
        positions = isotropic(np.linalg.norm(positions, axis=1), rng)
    radii = host["fitted_radii"][0]
    while True:
        offsets = positions - observer
        offsets = offsets[np.linalg.norm(offsets, axis=1) <= outer_radius]
        if len(offsets) >= size:
            return Rotation.random(None, rng).apply(offsets[:size].astype(float))
        more = np.interp(np.cbrt(rng.random(size)), np.linspace(0, 1, len(radii)), radii)
        positions = np.vstack([positions, isotropic(more, rng)])


def make_sky(
    options: MockOptions,
    scope: Scope,
    coverages: Sequence[Coverage],
    host: Arrays,
    rng: np.random.Generator,
) -> MockSky:
    m_v = _magnitudes(options, scope, rng)
    offsets = _offsets(host, len(m_v), options, scope.outer_radius, rng)
    distance = np.linalg.norm(offsets, axis=1)
    size = np.full(len(m_v), PIVOT_SIZE)
    if scope.sizes:
        size = scope.sizes.at(m_v, rng.standard_normal(len(m_v)))
    inside = np.array([coverage.covers(offsets / distance[:, None]) for coverage in coverages])
    assumed, true = np.zeros((2, len(m_v)))
    for covered, coverage in zip(inside, coverages, strict=True):
        response, chance = coverage.survey.response, coverage.efficiency(m_v, distance, size)
        assumed = np.maximum(assumed, covered * chance)
        if response.sharp:
            softened, _ = response.model_copy(update={"edge": options.edge}).efficiency()
            chance = softened(m_v, distance, size)
        true = np.maximum(true, covered * chance)
    ratio = np.divide(true, assumed, out=np.zeros_like(true), where=assumed > 0)
    return MockSky(m_v, size, distance, rng.random(len(m_v)) < true, inside, ratio)


def _estimates(
    mock: MockSky,
    options: MockOptions,
    scope: Scope,
    host: Arrays,
    sky: Arrays,
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    from hpcmdf.satellites.realizations.estimator import SurveyedHost, estimate

    views = [
        SurveyedHost.of(host, observer, sky, options.isotropic)
        for observer in range(paper.OBSERVERS)
    ]
    estimates = {}
    for method in METHODS:
        # Tollerud's method takes only what is inside its completeness volume (appendix D).
        used = mock.found & ((mock.efficiency > 0) | (method == "newton"))
        m_v = np.append(mock.m_v[used], scope.faintest)
        pointings = options.pointings_for(method)
        role = np.full((pointings, len(m_v)), grids.EXTRAPOLATED, np.uint8)
        satellites = views[0].satellites(m_v, role)
        arguments = (options.classical, method, rng, 0, pointings, mock.efficiency[used])
        counts = np.vstack([estimate(view, satellites, *arguments)["counts"] for view in views])
        curves = Curves(counts, np.array([[scope.complete_to, *m_v]], np.float32), np.empty(0))
        estimates[method] = np.percentile(curves.at(scored_magnitudes(scope)), PERCENTS, axis=1)
    return estimates


def _prepare_surveys(context: Context, scope: Scope) -> Arrays:
    coverages = [Coverage(survey) for survey in scope.surveys]
    if not scope.sizes and any(coverage.depends_on_size for coverage in coverages):
        raise InputError("A response depends on size, so set the mock satellites' `sizes`.")
    return {**sky_of(scope, coverages, scope.sizes), "m_v": scored_magnitudes(scope)}


def _score_mocks(context: Context, options: MockOptions, scope: Scope, mocks: int) -> Arrays:
    sky, host = (dict(arrays) for arrays in context.inputs)
    coverages = [Coverage(survey) for survey in scope.surveys]
    rows = []
    for rng in context.rng.spawn(mocks):
        mock = make_sky(options, scope, coverages, host, rng)
        if options.fit_sizes and scope.sizes:
            sizes = Sizes.fit(mock.m_v[mock.found], mock.size[mock.found])
            sky["efficiency"] = efficiency_tables(coverages, sizes, *sky["limits"])
        counts = {
            name: options.classical + np.searchsorted(m_v, sky["m_v"], "right")
            for name, m_v in [("true", mock.m_v), ("found", mock.m_v[mock.found])]
        }
        rows.append(counts | _estimates(mock, options, scope, host, sky, rng))
    return {name: np.array([row[name] for row in rows], np.float32) for name in rows[0]}


MOCK_SURVEYS = Step("surveys of mock skies", 1, _prepare_surveys)
MOCKS = Step("mock skies", 1, _score_mocks)
