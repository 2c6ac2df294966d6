"""A survey: its settings (`Survey`), and the same with its files read (`Coverage`).

A survey has a footprint, which is where it looked, and a response, which is what it could detect
there. The census, the population fit and their forecasts all describe surveys in this way.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from hpcmdf.core.settings import InputFile, OneOrMany, Settings
from hpcmdf.errors import did_you_mean
from hpcmdf.satellites.surveys.footprints import read_footprint
from hpcmdf.satellites.surveys.responses import SELECTIONS, TAN, Response
from hpcmdf.satellites.surveys.sky import OUTLINES, WHOLE_SKY, even_directions, unit_vectors

MOST_SURVEYS = 30

BUILT_IN: dict[str, dict[str, Any]] = {
    # The centres of these two cones are nominal: 120 degrees apart, as Newton et al. set them.
    "sdss": {"area": 14555, "ra": 180, "dec": 30, "nominal": True, "response": "W09"},
    "des": {"area": 5000, "ra": 74.38, "dec": -40, "nominal": True, "response": "J16"},
    "des-y3": {"outline": "des", "response": "des-y3"},
    "des-y6": {"outline": "des", "response": "des-y6"},
    "delve-dr3": {"outline": "delve", "response": "delve-dr3"},
    "ps1": {"outline": "ps1", "response": "ps1"},
    "ps1-all": {"outline": "ps1-all", "response": "ps1"},
    "lsst": {"outline": "lsst", "response": "lsst-measured"},
    "lsst-ideal": {"outline": "lsst", "response": "lsst-ideal"},
    "lsst-measured": {"outline": "lsst", "response": "lsst-measured"},
    "lsst-corrected": {"outline": "lsst", "response": "lsst-corrected"},
}

DELVE_CENSUS = ("des-y6", "delve-dr3", "ps1")
"""The three searches of Tan et al. (2025), which do not overlap."""


class FootprintFile(Settings):
    """A MOC or HEALPix map in FITS, or a table of polygons' RA and Dec. A bare path will do."""

    file: InputFile
    """The file to read."""
    values: Annotated[tuple[float, ...], OneOrMany] = ()
    """The values of a HEALPix map that count as covered.

    By default a map of fractions is covered from 0.5, and any other map above 0.
    """
    column: str | None = None
    """The column to read, in a HEALPix map that has several."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"file": value} if isinstance(value, str | PathLike) else value

    def __str__(self) -> str:
        return str(self.file)


class Survey(Settings):
    """Where a search looked, and what it could detect. A built-in name gives defaults for both."""

    name: str = Field(min_length=1)
    """As in the survey column of the satellites' table, in any letter case."""
    response: Response
    """What it can detect."""
    area: float | None = Field(None, gt=0, le=WHOLE_SKY + 1)
    """The area of a cone, in square degrees."""
    ra: float | None = None
    """The right ascension of the cone's centre, in degrees. Needed when there are other surveys."""
    dec: float | None = Field(None, ge=-90, le=90)
    """The declination of the cone's centre, in degrees."""
    nominal: bool = False
    """The cone is not where the survey really is, as for the built-in sdss and des."""
    footprint: FootprintFile | None = None
    """In place of a cone: the real footprint, from a file."""
    outline: Literal["des", "delve", "ps1", "ps1-all", "lsst"] | None = None
    """In place of a cone: a built-in footprint."""

    @model_validator(mode="before")
    @classmethod
    def _with_built_in_defaults(cls, value: Any) -> Any:
        if isinstance(value, str):
            if value.lower() not in BUILT_IN:
                raise ValueError(
                    f"no survey is named {value!r}. {did_you_mean(value, BUILT_IN)}"
                    " Give any other its name, area and response."
                )
            value = {"name": value}
        if not isinstance(value, dict):
            return value
        defaults = BUILT_IN.get(str(value.get("name")).lower(), {})
        shape_is_replaced = value.get("footprint") or value.get("outline")
        if defaults and (shape_is_replaced or (value.get("area") and "outline" in defaults)):
            defaults = {"response": defaults["response"]}
        return defaults | ({"nominal": False} if {"ra", "dec"} & value.keys() else {}) | value

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        if not self.is_cone and (self.area, self.ra, self.dec) != (None, None, None):
            raise ValueError("a survey with a footprint takes no area, ra or dec")
        if self.footprint and self.outline:
            raise ValueError("give a footprint or an outline, not both")
        if self.is_cone and self.area is None:
            raise ValueError("give the survey an area or a footprint")
        if (self.ra is None) != (self.dec is None):
            raise ValueError("give both ra and dec")
        return self

    @property
    def is_cone(self) -> bool:
        return not (self.footprint or self.outline)

    @property
    def files(self) -> list[Path]:
        footprint = self.footprint.file if self.footprint else None
        return [file for file in (footprint, self.response.file) if file]

    @property
    def labels(self) -> set[str]:
        """The lower-case names that a table may use for this survey, such as des for des-y6."""
        name = self.name.lower().removesuffix(".")
        return {name, name.partition("-")[0]} if name in BUILT_IN else {name}

    @property
    def citations(self) -> list[str]:
        """What to cite for the built-in selection and footprint that it uses."""
        cited = [SELECTIONS[self.response.published].citation] if self.response.published else []
        return [*cited, TAN] if self.outline in ("delve", "ps1") and TAN not in cited else cited

    @property
    def placed(self) -> bool:
        """Whether its true place on the sky is known, so that it can be matched to satellites."""
        return not self.is_cone or (self.ra is not None and not self.nominal)


Surveys = Annotated[tuple[Survey, ...], Field(min_length=1, max_length=MOST_SURVEYS), OneOrMany]


def require_centres(surveys: tuple[Survey, ...]) -> None:
    """Refuse a cone with no centre among other surveys."""
    unplaced = [survey.name for survey in surveys if survey.area and survey.ra is None]
    if unplaced and len(surveys) > 1:
        raise ValueError(
            f"give survey {unplaced[0]!r} the ra and dec of its centre, or a footprint,"
            " so that its overlap with the others is known"
        )


def _unique_names(surveys: tuple[Survey, ...]) -> tuple[Survey, ...]:
    names = [survey.name.lower() for survey in surveys]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two surveys are named {repeated[0]!r}; give each its own name")
    return surveys


PlannedSurveys = Annotated[
    tuple[Survey, ...], Field(max_length=MOST_SURVEYS), OneOrMany, AfterValidator(_unique_names)
]
"""The type of the `forecast` setting."""


class Coverage:
    """A survey with its files read. `efficiency` is its response, as a function."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.efficiency, self.depends_on_size = survey.response.efficiency()
        self.axis = unit_vectors(survey.ra or 0, 90 if survey.dec is None else survey.dec)
        self.cosine = 1 - 2 * survey.area / WHOLE_SKY if survey.area else 2
        """The cosine of a cone's radius. It is 2 for other shapes, so no direction is inside."""
        source = survey.footprint
        self._footprint = source and read_footprint(source.file, source.values, source.column)

    @cached_property
    def covered(self) -> np.ndarray:
        """Whether the footprint holds each of `even_directions()`."""
        return self.covers(even_directions())

    @property
    def area(self) -> float:
        """The footprint's area in square degrees."""
        if self._footprint:
            return self._footprint.area
        return self.survey.area or float(self.covered.mean() * WHOLE_SKY)

    def covers(self, directions: np.ndarray) -> np.ndarray:
        """Return which of these equatorial unit vectors are in the survey's footprint."""
        if self._footprint:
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
    """Return the highest of `chances` among the surveys that the mask `covering` marks."""
    best = np.zeros(np.broadcast_shapes(*map(np.shape, chances)))
    for chance in compress(chances, covering):
        np.maximum(best, chance, out=best)
    return best


def own_chance(
    coverages: Sequence[Coverage], found_by: np.ndarray, *values: np.ndarray, least: float
) -> np.ndarray:
    """Return the chance that the surveys that found each satellite would find it at other values.

    `values` are M_V, kpc and pc, which broadcast with the satellites on the first axis. A satellite
    beyond its survey's reach would have no likelihood, so no chance is below `least`.
    """
    best = np.full(np.broadcast_shapes(*map(np.shape, values)), least)
    for found, coverage in zip(found_by.T, coverages, strict=True):
        chance = np.broadcast_to(coverage.efficiency(*values), best.shape)
        best[found] = np.maximum(best[found], chance[found])
    return best
