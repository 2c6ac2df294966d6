"""Surveys with their files read: where each looked, and what they can detect together."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from hpcmdf.satellites.surveys.footprints import Footprint, read_footprint
from hpcmdf.satellites.surveys.outlines import OUTLINES
from hpcmdf.satellites.surveys.sky import WHOLE_SKY, even_directions, unit_vectors
from hpcmdf.satellites.surveys.survey import Survey


class Coverage:
    """One survey, ready to be asked what it covers and what it detects."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.efficiency, self.depends_on_size = survey.response.efficiency()
        self.axis = unit_vectors(survey.ra or 0, 90 if survey.dec is None else survey.dec)
        self.cosine = 1 - 2 * survey.area / WHOLE_SKY if survey.area else 2
        """The cosine of a cone's radius. It is 2 for other shapes, so no direction is inside."""

    @cached_property
    def _footprint(self) -> Footprint:
        source = self.survey.footprint
        assert source
        return read_footprint(source.file, source.values, source.column)

    @cached_property
    def covered(self) -> np.ndarray:
        """Which of `even_directions()` it covers."""
        return self.covers(even_directions())

    @property
    def area(self) -> float:
        """In square degrees."""
        if self.survey.footprint:
            return self._footprint.area
        return self.survey.area or float(self.covered.mean() * WHOLE_SKY)

    def covers(self, directions: np.ndarray) -> np.ndarray:
        """Return which of these equatorial unit vectors are in the survey's footprint."""
        if self.survey.footprint:
            return self._footprint.covers(directions)
        if self.survey.outline:
            return OUTLINES[self.survey.outline](directions)
        return directions @ self.axis >= self.cosine


def regions(coverages: Sequence[Coverage]) -> tuple[np.ndarray, np.ndarray]:
    """Divide the sky into regions, each of which is covered by one set of surveys.

    Returns which surveys (columns) cover each region, and the region of each of
    `even_directions()`.
    """
    bits = 1 << np.arange(len(coverages))
    codes = sum(bit * coverage.covered for bit, coverage in zip(bits, coverages, strict=True))
    distinct, region = np.unique(codes, return_inverse=True)
    return distinct[:, np.newaxis] & bits > 0, region


def best_chance(chances: Sequence[np.ndarray], covering: np.ndarray) -> np.ndarray:
    """Return the chance of detection in a region. Where surveys overlap, the deepest counts."""
    best = np.zeros(np.broadcast_shapes(*map(np.shape, chances)))
    for chance in compress(chances, covering):
        np.maximum(best, chance, out=best)
    return best


def sky_chance(
    coverages: Sequence[Coverage], m_v: np.ndarray, distance: np.ndarray, size: np.ndarray
) -> np.ndarray:
    """Return the chance that a satellite in a random direction is found by any of the surveys."""
    chances = [coverage.efficiency(m_v, distance, size) for coverage in coverages]
    covering, region = regions(coverages)
    shares = np.bincount(region) / len(region)
    return np.asarray(
        sum(share * best_chance(chances, row) for share, row in zip(shares, covering, strict=True))
    )
