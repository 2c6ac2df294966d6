"""The settings of a survey, and the surveys that are built in."""

from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from hpcmdf.core.settings import InputFile, OneOrMany, Settings
from hpcmdf.errors import did_you_mean
from hpcmdf.satellites.surveys.published import SELECTIONS, TAN
from hpcmdf.satellites.surveys.responses import Response
from hpcmdf.satellites.surveys.sky import WHOLE_SKY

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
        name = self.name.lower()
        return {name, name.partition("-")[0]} if name in BUILT_IN else {name}

    @property
    def citations(self) -> list[str]:
        """What to cite for the built-in selection and footprint that it uses."""
        cited = [SELECTIONS[self.response.published].citation] if self.response.published else []
        return list(dict.fromkeys(cited + [TAN] * (self.outline in ("delve", "ps1"))))

    @property
    def placed(self) -> bool:
        """Whether its true place on the sky is known, so that it can be matched to satellites."""
        return not self.is_cone or (self.ra is not None and not self.nominal)


Surveys = Annotated[tuple[Survey, ...], Field(min_length=1, max_length=MOST_SURVEYS), OneOrMany]


def require_centres(surveys: tuple[Survey, ...]) -> None:
    """Refuse a cone with no centre among other surveys."""
    adrift = [survey.name for survey in surveys if survey.area and survey.ra is None]
    if adrift and len(surveys) > 1:
        raise ValueError(
            f"give survey {adrift[0]!r} the ra and dec of its centre, or a footprint,"
            " so that its overlap with the others is known"
        )
