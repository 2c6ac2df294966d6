"""The settings of a population fit, and its priors. The defaults follow Tan et al. (2025)."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, ValidatorFunctionWrapHandler, field_validator, model_validator

from hpcmdf.core.settings import Kpc, Settings, in_units
from hpcmdf.inference.settings import Sampler
from hpcmdf.satellites.observed.catalogue import SatelliteTables
from hpcmdf.satellites.paper import SOLAR_RADIUS
from hpcmdf.satellites.population.model import Domain, Parameters
from hpcmdf.satellites.surveys.responses import DELVE_SIZES
from hpcmdf.satellites.surveys.survey import DELVE_CENSUS, PlannedSurveys, Surveys, require_centres

CORE_OFFSET = 10.0
"""The calibrated prior is uniform in log(core + this), in kpc, as smaller cores look alike."""
LARGEST_TOTAL = 10_000
"""The prior on the total is normalised up to this many satellites. It affects only ln Z."""

_STEPS = np.linspace(0, 1, 257)

Slope = Annotated[float, Field(ge=0.001, le=1)]
Core = Annotated[Kpc, Field(ge=0.1, le=10_000)]
Size = Annotated[float, in_units("pc"), Field(ge=1, le=10_000)]
SizeSlope = Annotated[float, Field(ge=-0.5, le=0.5)]
Scatter = Annotated[float, Field(ge=0.05, le=2)]


class Priors(Settings):
    """`calibrated` or `flat`, or these keys. Each takes a range, or one number that fixes it."""

    flat: bool = False
    """Make the priors on the total, the core and the scatter uniform. Counts then run 12% high."""
    slope: tuple[Slope, Slope] = (0.001, 0.5)
    """The slope of log10 dN/dM_V."""
    core: tuple[Core, Core] = (1.0, 500.0)
    """The core radius of the profile, in kpc."""
    size: tuple[Size, Size] = (30.0, 500.0)
    """The median half-light radius at M_V = -6, in pc."""
    size_slope: tuple[SizeSlope, SizeSlope] = (-0.25, 0.05)
    """The change in log10(size) for each magnitude fainter."""
    size_scatter: tuple[Scatter, Scatter] = (0.08, 0.8)
    """The scatter of log10(size)."""

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if value.lower() not in ("calibrated", "flat"):
            raise ValueError(f"must be calibrated, flat or a block of ranges, not {value!r}")
        return {"flat": value.lower() == "flat"}

    @field_validator("slope", "core", "size", "size_slope", "size_scatter", mode="wrap")
    @classmethod
    def _range(cls, value: Any, as_pair: ValidatorFunctionWrapHandler) -> tuple[float, ...]:
        is_pair = isinstance(value, list | tuple) or np.ndim(value) > 0
        return tuple(sorted(as_pair(tuple(value) if is_pair else (value, value))))

    @property
    def total_power(self) -> float:
        """The prior on the expected total N goes as N to this power, chosen on mock skies."""
        return 0.0 if self.flat else -1.5

    @property
    def log_total_norm(self) -> float:
        """The log of that power's integral, from 1 to `LARGEST_TOTAL`."""
        rise = self.total_power + 1
        return float(np.log((LARGEST_TOTAL**rise - 1) / rise))

    def with_usual_sizes(self) -> Priors:
        """Return these priors with the sizes fixed at DELVE's, but for any that the user set."""
        usual = {
            name: (value, value)
            for name, value in zip(("size", "size_slope", "size_scatter"), DELVE_SIZES, strict=True)
            if getattr(self, name) == getattr(Priors(), name)
        }
        return self.model_copy(update=usual)

    def quantiles(self) -> np.ndarray:
        """Return each of the `Parameters` (rows) at evenly spaced quantiles of its prior."""

        def uniform(low: float, high: float) -> np.ndarray:
            return low + (high - low) * _STEPS

        def log_uniform_unless_flat(low: float, high: float, offset: float = 0) -> np.ndarray:
            if self.flat or low == high:
                return uniform(low, high)
            return np.exp(uniform(np.log(low + offset), np.log(high + offset))) - offset

        return np.array(
            Parameters(
                slope=uniform(*self.slope),
                core=log_uniform_unless_flat(*self.core, CORE_OFFSET),
                log_size=uniform(*np.log10(self.size)),
                size_slope=uniform(*self.size_slope),
                size_scatter=log_uniform_unless_flat(*self.size_scatter),
            )
        )

    def cores(self) -> np.ndarray:
        """Return the cores at which the likelihood is tabulated."""
        low, high = np.add(self.core, CORE_OFFSET)
        return np.geomspace(low, max(high, 1.001 * low), 64) - CORE_OFFSET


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
        if isinstance(values, Mapping):
            match values.get("satellites"):
                case None | []:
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
