"""Where surveys look, and the arrays that tell the kernel so."""

from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from hpcmdf.core.settings import InputFile, Settings
from hpcmdf.errors import did_you_mean
from hpcmdf.satellites import paper
from hpcmdf.satellites.surveys.responses import PIVOT_SIZE, Response, Sizes
from hpcmdf.satellites.surveys.sky import WHOLE_SKY, unit_vectors

MOST_SURVEYS = 30

# The centres of the first two are nominal: 120 degrees apart, as the paper sets them.
KNOWN: dict[str, dict[str, Any]] = {
    "sdss": {"area": 14555, "ra": 180, "dec": 30, "response": "W09"},
    "des": {"area": 5000, "ra": 74.38, "dec": -40, "response": "J16"},
    "lsst": {
        "area": round(WHOLE_SKY / 2),
        "ra": 0,
        "dec": -90,
        "response": {"apparent_limit": paper.APPARENT_LIMITS["LSST"]},
    },
}


class Survey(Settings):
    """A cone or a real footprint, with a response. sdss, des and lsst have defaults for both."""

    name: str = Field(min_length=1)
    """As in the survey column of the satellites' table, in any letter case."""
    response: Response
    """What it can see."""
    area: float | None = Field(None, gt=0, le=WHOLE_SKY + 1)
    """Of a cone, in square degrees."""
    ra: float | None = None
    """Of the cone's centre, in degrees. Needed when there are other surveys."""
    dec: float | None = Field(None, ge=-90, le=90)
    """Of the cone's centre, in degrees."""
    footprint: InputFile | None = None
    """In place of a cone: a MOC or HEALPix mask in FITS, or a table of a polygon's RA and Dec."""

    @model_validator(mode="before")
    @classmethod
    def _with_known_defaults(cls, value: Any) -> Any:
        if isinstance(value, str):
            if value.lower() not in KNOWN:
                raise ValueError(
                    f"no survey is named {value!r}. {did_you_mean(value, KNOWN)}"
                    " Give any other its name, area and response."
                )
            value = {"name": value}
        if not isinstance(value, dict):
            return value
        known = KNOWN.get(str(value.get("name")).lower(), {})
        if known and value.get("footprint"):
            known = {"response": known["response"]}
        return known | value

    @model_validator(mode="after")
    def _cone_or_footprint(self) -> Self:
        if self.footprint and (self.area, self.ra, self.dec) != (None, None, None):
            raise ValueError("a survey with a footprint takes no area, ra or dec")
        if not self.footprint and self.area is None:
            raise ValueError("give the survey an area or a footprint")
        if (self.ra is None) != (self.dec is None):
            raise ValueError("give both ra and dec")
        return self

    @property
    def files(self) -> list[Path]:
        return [file for file in (self.footprint, self.response.file) if file]

    @property
    def placed(self) -> bool:
        """Whether it is where it really is, so that satellites can be found in it by position."""
        nominal = KNOWN.get(self.name.lower(), {})
        centres = [(None, None), (nominal.get("ra"), nominal.get("dec"))]
        return bool(self.footprint) or (self.ra, self.dec) not in centres


class Coverage:
    """A survey with its files read."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.efficiency, self.depends_on_size = survey.response.efficiency()
        self.axis = unit_vectors(survey.ra or 0, 90 if survey.dec is None else survey.dec)
        self.cosine = 1 - 2 * survey.area / WHOLE_SKY if survey.area else 2

    @cached_property
    def _footprint(self) -> Any:
        from hpcmdf.satellites.surveys.footprints import read_footprint

        assert self.survey.footprint
        return read_footprint(self.survey.footprint)

    @property
    def area(self) -> float:
        return self.survey.area or self._footprint.sky_fraction * WHOLE_SKY

    def covers(self, directions: np.ndarray) -> np.ndarray:
        if not self.survey.footprint:
            return directions @ self.axis >= self.cosine
        return self._footprint.covers(directions)

    def chance(self, m_v: np.ndarray, distance: np.ndarray, sizes: Sizes | None) -> np.ndarray:
        """Of detecting a satellite in the footprint, over the population's sizes."""
        if sizes and self.depends_on_size:
            return sizes.average(self.efficiency, m_v, distance)
        return self.efficiency(m_v, distance, np.array(PIVOT_SIZE))
