"""The settings of a population fit. The defaults are those of Tan et al. (2025)."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, model_validator

from hpcmdf.core.settings import Kpc, Settings
from hpcmdf.inference.settings import Sampler
from hpcmdf.satellites.forecast.settings import PlannedSurveys
from hpcmdf.satellites.observed.catalogue import SatelliteTables
from hpcmdf.satellites.paper import SOLAR_RADIUS
from hpcmdf.satellites.population.model import Domain
from hpcmdf.satellites.population.priors import Priors, Size
from hpcmdf.satellites.surveys.survey import DELVE_CENSUS, Surveys, require_centres


class PopulationSettings(Settings):
    """Fit the satellites' number, profile and sizes through the surveys' selection functions."""

    satellites: SatelliteTables = ()
    """Tables of known satellites. With none, the 2018 list of Newton et al. is used."""
    surveys: Surveys = Field(DELVE_CENSUS, validate_default=True)
    """The searches that found them. For the 2018 list, the default is sdss and des."""
    forecast: PlannedSurveys = ()
    """Planned surveys, such as lsst, whose new satellites are to be counted."""
    brightest: float = Field(-20, ge=-25)
    """The magnitude at which the population starts."""
    faintest: float = Field(0, le=5)
    """The magnitude at which it ends."""
    complete_to: float | None = None
    """Every satellite this bright is taken to be known, all over the sky. By default -12.5, or
    -8.8 if every response is a reach in distance, such as W09."""
    inner_radius: Kpc = Field(10, ge=SOLAR_RADIUS + 1)
    """Count satellites from this distance from the Galactic centre."""
    outer_radius: Kpc = Field(300, ge=50, le=3000)
    """Count them out to this distance from the Galactic centre."""
    size_range: tuple[Size, Size] = (15, 3000)
    """Count those whose half-light radii are in this range, in pc."""
    lmc: bool = True
    """Satellites that the table gives to the LMC count once, and are not fitted."""
    priors: Priors = Field(default_factory=Priors)
    """The priors on the total and the five parameters of the population's shape."""
    sampler: Sampler = Field(default_factory=Sampler)
    """How much sampling is done."""

    @model_validator(mode="before")
    @classmethod
    def _surveys_of_2018(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and values.get("satellites") is None:
            return {"surveys": ("sdss", "des"), **values}
        return values

    @property
    def domain(self) -> Domain:
        by_reach = all(survey.response.has_reach for survey in self.surveys)
        usual = max(self.brightest, -8.8 if by_reach else -12.5)
        complete_to = usual if self.complete_to is None else self.complete_to
        radii = self.inner_radius, self.outer_radius
        return Domain(self.brightest, complete_to, self.faintest, *radii, *self.size_range)

    @model_validator(mode="after")
    def _ranges_are_in_order(self) -> Self:
        if not self.brightest <= self.domain.complete_to < self.faintest - 0.1:
            raise ValueError(
                f"brightest, complete_to and faintest must be in rising order, but they are"
                f" {self.brightest:g}, {self.domain.complete_to:g} and {self.faintest:g}"
            )
        if self.outer_radius < 2 * self.inner_radius:
            raise ValueError("outer_radius must be at least twice inner_radius")
        if self.size_range[1] < 2 * self.size_range[0]:
            raise ValueError("size_range must be [smallest, largest], at least a factor of 2 apart")
        require_centres((*self.surveys, *self.forecast))
        return self
