"""What a survey can see: equation 3, or a chance that depends on magnitude, distance and size."""

from collections.abc import Callable
from statistics import NormalDist
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from hpcmdf.core.settings import InputFile, Kpc, Settings, in_units
from hpcmdf.errors import InputError, did_you_mean
from hpcmdf.satellites import paper

Parsecs = Annotated[float, in_units("pc")]
Efficiency = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""(M_V, kpc from the Sun, half-light radius in pc) -> chance of detection. It broadcasts."""

PIVOT_SIZE = 100.0
PIVOT_MAGNITUDE = -6.0


class Threshold(Settings):
    """At one distance, satellites with log10(size / pc) < a0 / (M_V - m_v0) + log_r0 are seen."""

    distance: Kpc = Field(gt=0)
    """From the Sun. Between listed distances the limiting size is interpolated."""
    a0: float = Field(gt=0)
    """How fast the limiting size shrinks as M_V nears m_v0."""
    m_v0: float
    """Nothing fainter is seen."""
    log_r0: float
    """The limiting log10(size / pc) of very bright satellites."""


class Response(Settings):
    """K08, W09 or J16; or `a` and `b`, `apparent_limit`, `thresholds` or `file`."""

    a: float | None = Field(None, gt=0)
    """a* of equation 3, R_eff = 10^(-a M_V - b) Mpc."""
    b: float | None = None
    """b* of equation 3."""
    apparent_limit: float | None = None
    """The faintest apparent V magnitude at which a satellite is found."""
    edge: float = Field(0, ge=0, le=1)
    """Detection falls evenly from 1 to 0 between (1 - edge) and (1 + edge) R_eff."""
    size_slope: float | None = None
    """R_eff is multiplied by (half-light radius / 100 pc)^-size_slope."""
    thresholds: tuple[Threshold, ...] = ()
    """Limiting sizes, in the form of Drlica-Wagner et al. (2020)."""
    file: InputFile | None = None
    """A full grid with columns m_v, distance (kpc), probability and, if wanted, size (pc)."""

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if value.upper() not in paper.RESPONSES:
            raise ValueError(
                f"no response is named {value!r}. {did_you_mean(value, paper.RESPONSES)}"
            )
        return dict(zip("ab", paper.RESPONSES[value.upper()], strict=True))

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        forms = [self.a, self.apparent_limit, self.thresholds or None, self.file]
        if sum(form is not None for form in forms) != 1 or (self.a is None) != (self.b is None):
            raise ValueError("give just one of: a and b, apparent_limit, thresholds, file")
        if (self.thresholds or self.file) and (self.edge or self.size_slope is not None):
            raise ValueError("edge and size_slope go only with a and b, or with apparent_limit")
        return self

    @property
    def sharp(self) -> bool:
        """Whether it is equation 3 and no more."""
        return not (self.edge or self.size_slope is not None or self.thresholds or self.file)

    @property
    def reach(self) -> tuple[float, float]:
        """a* and b*, for the forms that have them."""
        if self.apparent_limit is not None:
            return 0.2, 5 - 0.2 * self.apparent_limit
        assert self.a is not None and self.b is not None
        return self.a, self.b

    def efficiency(self) -> tuple[Efficiency, bool]:
        """The chance of detection, and whether it depends on size."""
        if self.file:
            from hpcmdf.satellites.surveys.response_table import read_response

            return read_response(self.file)
        if self.thresholds:
            return self._under_threshold, True
        return self._within_reach, self.size_slope is not None

    def _within_reach(self, m_v: np.ndarray, distance: np.ndarray, size: np.ndarray) -> np.ndarray:
        reach = effective_radius(m_v, *self.reach) * (size / PIVOT_SIZE) ** -(self.size_slope or 0)
        if not self.edge:
            return 1.0 * (distance <= reach)
        return np.clip(0.5 + (1 - distance / reach) / (2 * self.edge), 0, 1)

    def _under_threshold(
        self, m_v: np.ndarray, distance: np.ndarray, size: np.ndarray
    ) -> np.ndarray:
        listed, *columns = np.transpose(
            sorted((row.distance, row.a0, row.m_v0, row.log_r0) for row in self.thresholds)
        )
        a0, m_v0, log_r0 = (np.interp(np.log(distance), np.log(listed), y) for y in columns)
        return 1.0 * (np.log10(size) < a0 / np.minimum(m_v - m_v0, -1e-9) + log_r0)


class Sizes(Settings):
    """The half-light radii of the population that is counted: log-normal about a line in M_V."""

    median: Parsecs = Field(gt=0)
    """At M_V = -6."""
    slope: float
    """The change in log10(size) for each magnitude fainter."""
    scatter: float = Field(ge=0)
    """In dex."""

    @classmethod
    def fit(cls, m_v: np.ndarray, size: np.ndarray) -> Sizes:
        known = size > 0
        m_v, log_size = m_v[known] - PIVOT_MAGNITUDE, np.log10(size[known])
        if len(np.unique(m_v)) < 5:
            raise InputError(
                "A response depends on size, but under five satellites have one. Give"
                " `satellites` a table with a size column, or set the median, slope and scatter"
                " of `sizes`."
            )
        slope, intercept = np.polyfit(m_v, log_size, 1)
        scatter = np.std(log_size - intercept - slope * m_v, ddof=2)
        return cls(median=10**intercept, slope=slope, scatter=scatter)

    def at(self, m_v: np.ndarray, deviations: np.ndarray | float = 0.0) -> np.ndarray:
        return self.median * 10 ** (
            self.slope * (m_v - PIVOT_MAGNITUDE) + self.scatter * deviations
        )

    def average(self, efficiency: Efficiency, m_v: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """The chance of detection for a satellite whose size is not known."""
        steps = 64
        deviations = [NormalDist().inv_cdf((i + 0.5) / steps) for i in range(steps)]
        return np.divide(sum(efficiency(m_v, distance, self.at(m_v, z)) for z in deviations), steps)


def effective_radius(m_v: np.ndarray, a: np.ndarray | float, b: np.ndarray | float) -> np.ndarray:
    """Equation 3, in kpc."""
    return np.exp(np.float32(np.log(10)) * (3 - a * m_v - b))
