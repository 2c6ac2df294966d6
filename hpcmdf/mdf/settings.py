"""The settings of an MDF fit."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from hpcmdf.core.settings import Settings, in_units
from hpcmdf.inference.settings import Sampler
from hpcmdf.mdf.relation import RELATIONS, NamedRelation
from hpcmdf.mdf.stars.sources import StarArrays, StarTable

BRIGHTEST_EDGE = -28
FAINTEST_EDGE = 4
MAX_BINS = FAINTEST_EDGE - BRIGHTEST_EDGE
MAX_MOCK_STARS = 20_000_000

Shape = Literal["gaussian", "leaky-box", "extra-gas"]
Magnitude = Annotated[float, in_units("mag")]


def _check_galaxy_magnitude(m_v: float) -> float:
    if m_v >= 0:
        raise ValueError(
            f"{m_v:g} is fainter than any galaxy. Give the absolute magnitude, which is negative "
            "(Fornax is -13.4)"
        )
    if m_v < BRIGHTEST_EDGE + 2.5:
        raise ValueError(
            f"{m_v:g} is brighter than any galaxy; the limit is {BRIGHTEST_EDGE + 2.5}"
        )
    return m_v


class FitOptions(Settings):
    """Everything about a fit except its stars and their host's luminosity."""

    m_v_err: Magnitude = Field(default=0.1, ge=0.001, le=2)
    """Standard error of the host's M_V. 0.01 all but fixes the luminosity."""
    relation: NamedRelation = RELATIONS["dwarfs"]
    """`dwarfs`, `destroyed`, `auriga`, or your own five numbers."""
    intercept_err: float = Field(default=0.0, ge=0, le=1)
    """Width of a Gaussian prior on the relation's intercept, which is then marginalised."""
    slope_err: float = Field(default=0.0, ge=0, le=0.2)
    """Width of a Gaussian prior on the relation's slope, which is then marginalised."""
    shape: Shape = "gaussian"
    """The MDF of each galaxy. Its mean is on the relation whatever the shape."""
    window: tuple[float, float] | None = None
    """Fit only the stars whose measured [Fe/H] is strictly between these two values."""
    bins: tuple[int, int] | None = None
    """Whole M_V of the two outer edges of the 1 mag bins. By default 0 and floor(m_v - 2.5)."""
    convolve_errors: bool = True
    """Convolve each star's likelihood with its error, where errors are given."""
    method: Literal["default", "paper"] = "default"
    """`paper` is the published recipe, for reproduction: slow, and wrong for large samples."""
    sampler: Sampler = Sampler()

    @field_validator("window")
    @classmethod
    def _check_window(cls, window: tuple[float, float] | None) -> tuple[float, float] | None:
        if window and window[1] - window[0] < 0.1:
            raise ValueError(
                f"the window {list(window)} is empty or under 0.1 dex wide. "
                "Give the lower [Fe/H] first, as in [-4, -0.8]"
            )
        return window

    @field_validator("bins")
    @classmethod
    def _check_bins(cls, bins: tuple[int, int] | None) -> tuple[int, int] | None:
        if bins and not BRIGHTEST_EDGE <= min(bins) < max(bins) <= FAINTEST_EDGE:
            raise ValueError(f"give two different M_V from {FAINTEST_EDGE} to {BRIGHTEST_EDGE}")
        return bins

    @model_validator(mode="after")
    def _check_method(self) -> Self:
        if self.method == "paper" and (self.intercept_err or self.slope_err):
            raise ValueError(
                "method: paper has a fixed relation. Remove intercept_err and slope_err"
            )
        return self


class FitSettings(FitOptions):
    """Everything about a fit except its stars."""

    m_v: Magnitude
    """Absolute V magnitude of all the light that the stars are a sample of."""

    _check_m_v = field_validator("m_v")(_check_galaxy_magnitude)

    @model_validator(mode="after")
    def _check_host_is_in_the_bins(self) -> Self:
        faint, bright = self.bin_edges[[0, -1]]
        if not bright < self.m_v < faint:
            raise ValueError(
                f"bins run from {faint:g} to {bright:g}, which leaves out m_v = {self.m_v:g}. "
                "Give one edge fainter than the host and one brighter"
            )
        return self

    @property
    def bin_edges(self) -> np.ndarray:
        """M_V from faint to bright."""
        ends = self.bins or (0, math.floor(self.m_v - 2.5))
        return np.arange(max(ends), min(ends) - 1, -1, dtype=float)

    def without_effort(self) -> FitSettings:
        """The prior and the likelihood alone, so that a change of effort reuses finished work."""
        kept = FitSettings.model_fields.keys() - {"sampler", "method", "convolve_errors"}
        return FitSettings(**{name: getattr(self, name) for name in kept})


class MockGalaxies(Settings):
    """Galaxies of one luminosity in a mock."""

    m_v: Magnitude
    """Absolute V magnitude of each."""
    number: int = Field(default=1, ge=0, le=1_000_000)
    """How many there are."""

    _check_m_v = field_validator("m_v")(_check_galaxy_magnitude)


class MockStars(Settings):
    """Generated stars, whose progenitors are known."""

    mock: int = Field(ge=0)
    """The mock's number. Sweep over it for independent mocks."""
    n_stars: int = Field(ge=1, le=MAX_MOCK_STARS)
    """Stars to generate, inside the fit's window."""
    galaxies: tuple[MockGalaxies, ...] | None = Field(default=None, max_length=1000)
    """The progenitors. By default they are drawn from the fit's prior."""
    on_relation: bool = False
    """Put every galaxy's mean [Fe/H] exactly on the relation."""
    relation: NamedRelation | None = None
    """The relation that the stars follow. By default the fit's."""
    shape: Shape | None = None
    """The MDF that each galaxy's stars follow. By default the fit's."""
    feh_err: float | None = Field(default=None, gt=0, le=1)
    """Measurement error of every star."""
    richest_of: int = Field(default=1, ge=1, le=10_000)
    """Generate this many samples and keep the one of highest mean [Fe/H]."""

    @model_validator(mode="after")
    def _check_galaxies(self) -> Self:
        if self.galaxies is not None and not any(group.number for group in self.galaxies):
            raise ValueError("a mock needs a galaxy. List one, or leave `galaxies` out")
        return self


class MdfSettings(FitSettings):
    """`kind: mdf`: the progenitors of a sample of stars, from its metallicities."""

    stars: StarTable | StarArrays | MockStars
    """A table of stars, or a mock."""
