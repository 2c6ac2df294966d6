"""The settings of a census. The defaults are those of Newton et al. (2018)."""

from typing import Literal, Self

from pydantic import Field, model_validator

from hpcmdf.satellites import paper
from hpcmdf.satellites.hosts.settings import HostSettings
from hpcmdf.satellites.observed.catalogue import SatelliteTables
from hpcmdf.satellites.realizations.sizes import Sizes
from hpcmdf.satellites.surveys.survey import PlannedSurveys, Surveys, require_centres


class SharedSettings(HostSettings):
    """The hosts and the surveys, which a census shares with its mock tests."""

    surveys: Surveys = Field(("sdss", "des"), validate_default=True)
    """The surveys that found the satellites. Where they overlap, the deeper one counts."""
    sizes: Sizes | None = None
    """The satellites' sizes, for responses that depend on size. By default they are fitted to the
    known satellites, allowing for the sizes that the surveys miss."""
    complete_to: float = Field(-8.8, ge=-25)
    """Every satellite this bright is taken to be known, all over the sky."""
    faintest: float = Field(paper.LAST_MAGNITUDE, le=10)
    """The faintest M_V at which the count is given."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.faintest <= self.complete_to + 0.1:
            raise ValueError("faintest must be over 0.1 mag fainter (larger) than complete_to")
        require_centres(self.surveys)
        return self


class CensusSettings(SharedSettings):
    """Count the Milky Way's satellites from those that incomplete surveys have found."""

    pointings: int = Field(1000, ge=1, le=100_000_000)
    """Realizations for each host and each of six places of the Sun, on the host's axes."""
    satellites: SatelliteTables = ()
    """Tables of known satellites, in files or in memory. By default, the paper's Table 3."""
    lmc: bool = True
    """In each realization, a satellite belongs to the LMC with its stated probability. It then
    counts once, and is not extrapolated."""
    method: Literal["newton", "tollerud"] = "newton"
    """The estimator. Tollerud et al.'s (2008) is for comparison: its intervals are too narrow."""
    forecast: PlannedSurveys = ()
    """Planned surveys, such as lsst, whose new satellites are to be counted."""

    @model_validator(mode="after")
    def _can_forecast(self) -> Self:
        require_centres(self.surveys + self.forecast)
        if self.forecast and self.method != "newton":
            raise ValueError("a forecast needs method: newton")
        return self
