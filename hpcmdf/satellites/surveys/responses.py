"""A survey's response: its chance of detecting a satellite, by magnitude, distance and size.

`Response` is the setting, and turns each of its forms into an `Efficiency`. The forms are a
distance R_eff out to which a satellite is seen, limits on size, a built-in fit to a published
selection (`SoftCuts`), and a user's own table or function (`DetectionGrid`).
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, field_serializer, field_validator, model_validator

from hpcmdf.core.settings import InputFile, Kpc, Settings
from hpcmdf.errors import InputError, did_you_mean
from hpcmdf.io import tables
from hpcmdf.satellites import paper

TAN = "Tan et al. (2025), arXiv:2509.12313"
DRLICA_WAGNER = "Drlica-Wagner et al. (2020), arXiv:1912.03302"
TSIANE = "Tsiane et al. (2025), arXiv:2504.16203"

_UNITS = {"m_v": None, "distance": "kpc", "size": "pc", "probability": None}
_FUNCTION_AXES = (
    np.linspace(-20, 5, 251),
    np.geomspace(1, 3162.3, 106),
    np.geomspace(1, 10_000, 41),
)
"""The M_V, kpc and pc at which a function is tabulated."""

type Efficiency = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""A function from M_V, distance in kpc and half-light radius in pc to the chance of detection."""

PIVOT_SIZE = 100.0
"""The half-light radius in pc at which `size_slope` has no effect. It stands for unknown sizes."""
PIVOT_MAGNITUDE = -6.0
"""The M_V at which a line of size against magnitude is normalised."""
DELVE_SIZES = 117.0, -0.128, 0.276
"""That line as fitted to the DELVE census: its median in pc, its slope and its scatter."""


@dataclass(frozen=True)
class SoftCuts:
    """A satellite is found if it passes each of several soft cuts. Call it for the chance.

    A cut (c, m, d, s) is passed with the log odds
    c + m (M_V + 4) + d log10(distance / 100 kpc) + s log10(size / 100 pc).
    Between them, the cuts limit the number of stars, the surface brightness and the angular size.
    """

    citation: str
    floor: float
    """The chance for a satellite that fails a cut. These are false positives."""
    ceiling: float
    """The chance for one that passes them all."""
    cuts: tuple[tuple[float, float, float, float], ...]

    def __call__(self, m_v: np.ndarray, distance: np.ndarray, size: np.ndarray) -> np.ndarray:
        log_distance, log_size = np.log10(distance / 100), np.log10(size / 100)
        inverse = np.ones(())
        for c, m, d, s in self.cuts:
            log_odds = c + m * (m_v + 4) + d * log_distance + s * log_size
            inverse = inverse * (1 + np.exp(np.minimum(-log_odds, 20)))
        return self.floor + (self.ceiling - self.floor) / inverse


# benchmarks/satellites/builtin_surveys.py makes these fits, and measures their errors.
# fmt: off
SELECTIONS = {
    "des-y6": SoftCuts(TAN, 0.006, 0.997, (
        (10.05, -3.26, -17.26, -0.14), (3.22, -2.52, -8.48, -5.47),
        (5.90, -2.11, 2.11, -10.02), (15.49, -0.75, 10.90, -13.06),
    )),
    "delve-dr3": SoftCuts(TAN, 0.004, 1.0, (
        (2.14, -2.71, -11.18, -2.18), (1.57, -2.07, -3.06, -6.88),
        (12.55, -1.72, 12.63, -4.79), (11.52, -0.64, 9.97, -10.76),
    )),
    "ps1": SoftCuts(DRLICA_WAGNER, 0.001, 1.0, (
        (1.13, -2.83, -12.22, -0.45), (-3.09, -2.65, -5.87, -6.16),
        (5.22, -2.14, 6.17, -14.81), (15.96, -0.11, 8.65, -13.97),
    )),
    "des-y3": SoftCuts(DRLICA_WAGNER, 0.002, 0.997, (
        (3.07, -2.62, -12.20, -3.26), (2.44, -2.07, -1.10, -8.00),
        (20.25, -1.54, 20.21, -5.14), (14.22, -0.54, 12.19, -12.33),
    )),
    "lsst-ideal": SoftCuts(TSIANE, 0.014, 0.997, (
        (10.61, -2.13, -16.17, -2.50), (5.53, -1.37, -1.47, -2.19),
        (8.44, -2.55, 0.09, -9.23), (10.59, -1.18, 8.51, -10.23),
    )),
    "lsst-measured": SoftCuts(TSIANE, 0.138, 0.991, (
        (8.54, -2.19, -13.77, -1.93), (3.58, -1.20, -1.31, -3.08),
        (8.72, -2.80, 1.95, -12.06), (13.84, -1.32, 10.87, -13.37),
    )),
    "lsst-corrected": SoftCuts(TSIANE, 0.031, 0.987, (
        (8.42, -3.15, -16.44, -2.91), (8.05, -3.57, -9.34, -11.20),
        (4.38, -1.85, 0.19, -5.53), (11.64, -1.30, 9.80, -12.98),
    )),
}
# fmt: on


@dataclass(frozen=True, eq=False)
class DetectionGrid:
    """The chance of detection on a grid. Call it to interpolate.

    It is linear in M_V, log distance and log size. Past the grid's faintest, farthest or largest
    value it is 0, and past the other ends it is constant.
    """

    axes: tuple[np.ndarray, ...]
    """M_V, distance in kpc and, if detection depends on it, size in pc."""
    chance: np.ndarray

    def __call__(self, m_v: np.ndarray, distance: np.ndarray, size: np.ndarray) -> np.ndarray:
        from scipy.ndimage import map_coordinates

        values = np.round(m_v, 6), np.log(distance), np.log(size)
        knots = self.axes[0], *map(np.log, self.axes[1:])
        # A value past the last knot is given an index outside the grid, where the chance is 0.
        indices = np.broadcast_arrays(
            *(
                np.interp(value, knot, np.arange(len(knot)), right=len(knot))
                for value, knot in zip(values, knots, strict=False)
            )
        )
        flat = [index.ravel() for index in indices]
        return map_coordinates(self.chance, flat, float, order=1).reshape(indices[0].shape)

    @classmethod
    def of_function(cls, function: Callable[..., Any]) -> Self:
        """Tabulate `function(m_v, distance, size)`, so that it need not be pickled or stored."""
        points = np.meshgrid(*_FUNCTION_AXES, indexing="ij")
        try:
            chance = np.asarray(function(*(axis.ravel() for axis in points)), np.float32)
            chance = np.broadcast_to(chance, points[0].size).reshape(points[0].shape)
        except (TypeError, ValueError) as error:
            raise ValueError(
                "the function must take three arrays, of M_V, kpc and pc, and return a chance for"
                f" each element. If it takes single numbers, wrap it in numpy.vectorize. ({error})"
            ) from None
        if (wrong := ~((chance >= 0) & (chance <= 1))).any():
            m_v, distance, size = (axis[wrong][0] for axis in points)
            raise ValueError(
                f"the function gives {chance[wrong][0]:g} at M_V = {m_v:g}, {distance:.3g} kpc and"
                f" {size:.3g} pc, which is not a chance from 0 to 1"
            )
        if np.all(chance == chance[..., :1]):
            return cls(_FUNCTION_AXES[:2], chance[..., 0].copy())
        return cls(_FUNCTION_AXES, chance.copy())

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a table that has a row for each point of the grid."""
        by_size = bool(tables.match_column(tables.column_names(path), "size"))
        names = [name for name in _UNITS if by_size or name != "size"]
        table = tables.read_table(path, columns=names)
        *columns, chance = (tables.numbers(table, name, unit=_UNITS[name]) for name in names)
        valid = np.isfinite(columns).all(axis=0) & (np.min(columns[1:], axis=0) > 0)
        if len(wrong := np.flatnonzero(~(valid & (chance >= 0) & (chance <= 1)))):
            raise InputError(
                f"{path}, row {wrong[0] + 1}: fill every cell, with distances and sizes above 0"
                " and a probability from 0 to 1."
            )
        axes, places = zip(*(np.unique(each, return_inverse=True) for each in columns), strict=True)
        shape = tuple(map(len, axes))
        cells = np.unique(np.ravel_multi_index(places, shape))
        if min(shape) < 2 or not len(cells) == len(chance) == np.prod(shape):
            counts = " x ".join(f"{size} {name}" for size, name in zip(shape, names, strict=False))
            raise InputError(
                f"{path} has {len(chance):,} rows for {counts}. Give one row for each combination,"
                " and at least two values of each."
            )
        grid = np.empty(shape)
        grid[places] = chance
        return cls(axes, grid)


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
        """Stored settings hold only the grid's checksum."""
        return {"sha256": hashlib.sha256(grid.chance.tobytes()).hexdigest()} if grid else None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        reaches = [self.a, self.apparent_limit]
        others = [self.thresholds or None, self.file, self.published, self.function]
        given = sum(form is not None for form in reaches + others)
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
    def a_and_b(self) -> tuple[float, float]:
        """The a and b of R_eff, for a response that `has_reach`."""
        if self.apparent_limit is not None:
            return 0.2, 5 - 0.2 * self.apparent_limit  # From m - M = 5 log10(R_eff / Mpc) + 25.
        assert self.a is not None and self.b is not None
        return self.a, self.b

    def efficiency(self) -> tuple[Efficiency, bool]:
        """Return the chance of detection as a function, and whether it depends on size."""
        grid = DetectionGrid.read(self.file) if self.file else self.function
        if grid:
            return grid, grid.chance.ndim == 3
        if self.published:
            return SELECTIONS[self.published], True
        if self.thresholds:
            return self._under_threshold, True
        return self._within_reach, self.size_slope is not None

    def _within_reach(self, m_v: np.ndarray, distance: np.ndarray, size: np.ndarray) -> np.ndarray:
        a, b = self.a_and_b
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
