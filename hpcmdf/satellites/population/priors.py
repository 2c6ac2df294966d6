"""The priors of a population fit."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field, ValidatorFunctionWrapHandler, field_validator, model_validator

from hpcmdf.core.settings import Kpc, Settings, in_units
from hpcmdf.satellites.population.model import Parameters

CORE_OFFSET = 10.0
"""The calibrated prior is uniform in log(core + this), in kpc. Smaller cores all look alike."""
LARGEST_TOTAL = 10_000
"""It normalises the prior on the total, which matters only to ln Z."""
USUAL_SIZES = {"size": 117.0, "size_slope": -0.128, "size_scatter": 0.276}
"""The fit to the DELVE census, which is assumed for a table that has no sizes."""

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
        """Return these priors, with each of those on sizes fixed unless the user changed it."""
        usual = {
            name: (value, value)
            for name, value in USUAL_SIZES.items()
            if getattr(self, name) == getattr(Priors(), name)
        }
        return self.model_copy(update=usual)

    def quantiles(self) -> np.ndarray:
        """Return each of the `Parameters` (rows) at evenly spaced quantiles of its prior."""

        def uniform(low: float, high: float) -> np.ndarray:
            return low + (high - low) * _STEPS

        def scale(low: float, high: float, offset: float = 0) -> np.ndarray:
            if self.flat or low == high:
                return uniform(low, high)
            return np.exp(uniform(np.log(low + offset), np.log(high + offset))) - offset

        return np.array(
            Parameters(
                slope=uniform(*self.slope),
                core=scale(*self.core, CORE_OFFSET),
                log_size=uniform(*np.log10(self.size)),
                size_slope=uniform(*self.size_slope),
                size_scatter=scale(*self.size_scatter),
            )
        )

    def cores(self) -> np.ndarray:
        """Return the cores at which the likelihood is tabulated."""
        low, high = np.add(self.core, CORE_OFFSET)
        return np.geomspace(low, max(high, 1.001 * low), 64) - CORE_OFFSET
