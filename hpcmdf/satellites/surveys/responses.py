"""A survey's response: its chance of detecting a satellite, by magnitude, distance and size.

`Response` is the setting, and turns each of its forms into one kind of function. R_eff is the
distance out to which a survey sees a satellite of a given M_V.
"""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from pydantic import Field, field_serializer, field_validator, model_validator

from hpcmdf.core.settings import InputFile, Kpc, Settings
from hpcmdf.errors import did_you_mean
from hpcmdf.satellites import paper
from hpcmdf.satellites.surveys.detection_grid import DetectionGrid
from hpcmdf.satellites.surveys.published import SELECTIONS

type Efficiency = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""A function from M_V, distance in kpc and half-light radius in pc to the chance of detection."""

PIVOT_SIZE = 100.0
"""The half-light radius in pc at which `size_slope` has no effect. It stands for unknown sizes."""
PIVOT_MAGNITUDE = -6.0
"""The M_V at which a line of size against magnitude is normalised."""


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
    """A built-in name, such as des-y6 or W09; a Python function; or one of the forms below."""

    a: float | None = Field(None, gt=0)
    """With `b`, satellites are seen out to R_eff = 10^(-a M_V - b) Mpc."""
    b: float | None = None
    """See `a`. They are a* and b* in equation 3 of Newton et al. (2018)."""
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
    published: str | None = None
    """A built-in selection, such as des-y6."""
    function: Any = None
    """In Python only, a function of arrays of M_V, distance (kpc) and size (pc)."""

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, value: Any) -> Any:
        if callable(value):
            return {"function": value}
        if not isinstance(value, str):
            return value
        if value.upper() in paper.RESPONSES:
            return dict(zip("ab", paper.RESPONSES[value.upper()], strict=True))
        if value.lower() not in SELECTIONS:
            advice = did_you_mean(value, [*paper.RESPONSES, *SELECTIONS])
            raise ValueError(f"no response is named {value!r}. {advice}")
        return {"published": value.lower()}

    @field_validator("published")
    @classmethod
    def _is_built_in(cls, name: str | None) -> str | None:
        if name is not None and name not in SELECTIONS:
            raise ValueError(f"no selection is named {name!r}. {did_you_mean(name, SELECTIONS)}")
        return name

    @field_validator("function")
    @classmethod
    def _tabulate(cls, function: Any) -> DetectionGrid | None:
        if function is None or isinstance(function, DetectionGrid):
            return function
        if not callable(function):
            raise ValueError("a function can be given only in Python. In a config, use `file`.")
        return DetectionGrid.of_function(function)

    @field_serializer("function")
    def _summarise(self, grid: DetectionGrid | None) -> dict[str, str] | None:
        return grid.summary() if grid else None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        radii = [self.a, self.apparent_limit]
        others = [self.thresholds or None, self.file, self.published, self.function]
        given = sum(form is not None for form in radii + others)
        if given != 1 or (self.a is None) != (self.b is None):
            raise ValueError(
                "give just one of: a and b, apparent_limit, thresholds, file, published, function"
            )
        if any(others) and (self.edge or self.size_slope is not None):
            raise ValueError("edge and size_slope go only with a and b, or with apparent_limit")
        return self

    @property
    def has_reach(self) -> bool:
        """Whether it is described by the distance R_eff out to which a satellite is seen."""
        return self.a is not None or self.apparent_limit is not None

    @property
    def sharp(self) -> bool:
        """Whether it sees every satellite within R_eff, whatever its size, and none beyond."""
        return self.has_reach and not self.edge and self.size_slope is None

    @property
    def reach(self) -> tuple[float, float]:
        """The a and b of R_eff, for a response that `has_reach`."""
        if self.apparent_limit is not None:
            return 0.2, 5 - 0.2 * self.apparent_limit
        assert self.a is not None and self.b is not None
        return self.a, self.b

    def efficiency(self) -> tuple[Efficiency, bool]:
        """Return the chance of detection as a function, and whether it depends on size."""
        if grid := DetectionGrid.read(self.file) if self.file else self.function:
            return grid, grid.chance.ndim == 3
        if self.published:
            return SELECTIONS[self.published], True
        if self.thresholds:
            return self._under_threshold, True
        return self._within_reach, self.size_slope is not None

    def _within_reach(self, m_v: np.ndarray, distance: np.ndarray, size: np.ndarray) -> np.ndarray:
        a, b = self.reach
        reach = np.exp(np.float32(np.log(10)) * (3 - a * m_v - b))  # R_eff in kpc
        reach = reach * (size / PIVOT_SIZE) ** -(self.size_slope or 0)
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
