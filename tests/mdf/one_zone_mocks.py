"""Galaxies and haloes from chemical evolution, for the tests and the benchmarks."""

from typing import NamedTuple

import numpy as np

from hpcmdf.mdf.mocks.one_zone import one_zone_feh
from hpcmdf.mdf.relation import RELATIONS, log_luminosity

ERROR = 0.1


class MockSystem(NamedTuple):
    m_v: np.ndarray
    """Of each galaxy, from bright to faint."""
    feh: np.ndarray
    """Of each star, as measured."""
    galaxy: np.ndarray
    """Of each star."""

    @property
    def host_m_v(self):
        return float(-2.5 * np.log10(np.sum(10 ** (-0.4 * self.m_v))))

    def true_counts(self, m_v):
        return np.less_equal.outer(self.m_v, m_v).sum(axis=0)


def power_law(rng, main_m_v=(-18, -16.5)):
    """Magnitudes down to 0, with a random slope and height. They do not follow the fit's prior."""
    main, slope, amplitude = rng.uniform(*main_m_v), rng.uniform(0.2, 0.5), 0.5 * 8 ** rng.random()
    span = 10 ** (-0.4 * slope * main) - 1
    places = np.sort(rng.uniform(0, span, rng.poisson(amplitude * span)))
    return main + 2.5 / slope * np.log10(1 + np.append(0, places))


def observe(rng, m_v, n_stars):
    m_v, relation = np.sort(np.atleast_1d(m_v)), RELATIONS["dwarfs"]
    light = 10 ** (-0.4 * m_v)
    sizes = rng.multinomial(n_stars, light / light.sum())
    means = rng.normal(relation.mean_at(log_luminosity(m_v)), relation.scatter)
    feh = np.concatenate(
        [mean + one_zone_feh(rng, size) for mean, size in zip(means, sizes, strict=True) if size]
    )
    order = rng.permutation(n_stars)
    return MockSystem(m_v, rng.normal(feh, ERROR)[order], np.repeat(range(len(m_v)), sizes)[order])


def random_groups(rng, mock, n_groups, wrong=0.0):
    """Each star's label, where galaxies fall at random into groups."""
    labels = rng.integers(n_groups, size=len(mock.m_v))[mock.galaxy]
    is_wrong = rng.random(len(labels)) < wrong
    return (labels + is_wrong * rng.integers(1, n_groups, len(labels))) % n_groups


def contaminate(rng, mock, share):
    """Replace about this share of the stars by a disc's. Returns the mock, and honest chances."""
    membership = rng.beta(1 - share, share, len(mock.feh))
    is_member = rng.random(len(membership)) < membership
    thick = rng.random(len(membership)) < 0.3
    disc = rng.normal(np.where(thick, -0.7, -0.15), np.where(thick, 0.35, 0.22))
    feh, galaxy = np.where(is_member, mock.feh, disc), np.where(is_member, mock.galaxy, -1)
    return MockSystem(mock.m_v, feh, galaxy), membership
