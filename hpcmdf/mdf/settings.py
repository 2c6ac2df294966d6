"""The settings of an MDF fit."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, field_validator, model_validator

from hpcmdf.core.settings import Settings, in_units
from hpcmdf.inference.settings import Sampler
from hpcmdf.mdf.flexible.settings import (
    MOST_KNOWN,
    MOST_SAMPLES,
    KnownProgenitor,
    Label,
    SampleOptions,
    Window,
)
from hpcmdf.mdf.relation import RELATIONS, NamedRelation
from hpcmdf.mdf.stars.sources import StarArrays, StarTable

BRIGHTEST_EDGE = -28
FAINTEST_EDGE = 4
MAX_BINS = FAINTEST_EDGE - BRIGHTEST_EDGE
MAX_MOCK_STARS = 20_000_000

Shape = Literal["gaussian", "leaky-box", "extra-gas"]
Magnitude = Annotated[float, in_units("mag")]

_NEEDS_FLEXIBLE = "`{}` needs `model: flexible`. Remove `model`, `shape` and `method`"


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


GalaxyMagnitude = Annotated[Magnitude, AfterValidator(_check_galaxy_magnitude)]


class FitOptions(Settings):
    """Everything about a fit except its stars and their host's luminosity."""

    model: Literal["flexible", "deason"] = "flexible"
    """`flexible` is for real stars. `deason` is the paper's model, which `method: paper` or a
    `shape` also selects."""
    m_v_err: Magnitude = Field(default=0.1, ge=0.001, le=2)
    """Standard error of the host's M_V. 0.01 all but fixes the luminosity."""
    relation: NamedRelation = RELATIONS["dwarfs"]
    """`dwarfs`, `destroyed`, `auriga`, or your own numbers. Any left out are those of `dwarfs`."""
    intercept_err: float = Field(default=0.2, ge=0, le=1)
    """Uncertainty in the zero point of the relation and of the stars' [Fe/H], which is then
    marginalised. Under `model: deason` the default is 0."""
    slope_err: float = Field(default=0.0, ge=0, le=0.2)
    """Width of a Gaussian prior on the relation's slope, which is then marginalised."""
    halo_chance: float | None = Field(default=None, ge=0, le=1)
    """The prior chance that the stars are a stellar halo, made of many galaxies. Give 1 for a halo
    and 0 for a galaxy. By default it is 0.17, rising to 0.92 as `m_v` goes from -16 to -17."""
    shape: Shape | None = None
    """The MDF of every galaxy under `model: deason`, by default `gaussian`."""
    window: Window | None = None
    """Fit only the stars whose measured [Fe/H] is strictly between these two values."""
    bins: tuple[int, int] | None = None
    """Whole M_V of the two outer edges of the 1 mag bins. By default 0 and floor(m_v - 2.5)."""
    convolve_errors: bool = True
    """Convolve each star's likelihood with its error, where errors are given."""
    method: Literal["default", "paper"] = "default"
    """`paper` is the published recipe, for reproduction: slow, and wrong for large samples."""
    known: dict[str, KnownProgenitor] = Field(default={}, max_length=MOST_KNOWN)
    """Progenitors that were measured in other ways, under names of your choice."""
    same_galaxy: dict[Label, Annotated[tuple[Label, ...], Field(min_length=1)]] = Field({})
    """Clumps that are debris of one galaxy: under a new name, the labels to join into one group."""
    wrong_labels: float = Field(default=0.0, ge=0, le=0.5)
    """The share of the labelled stars that carry another group's label."""
    sampler: Sampler = Sampler()

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_model(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        implied = str(values.get("method")).lower() == "paper" or values.get("shape") is not None
        if str(values.get("model", "deason" if implied else "")).lower() != "deason":
            return values
        shape = values.get("shape") or "gaussian"
        return {"model": "deason", "intercept_err": 0.0, **values, "shape": shape}

    @field_validator("known")
    @classmethod
    def _in_one_order(cls, known: dict[str, KnownProgenitor]) -> dict[str, KnownProgenitor]:
        return dict(sorted(known.items()))

    @field_validator("bins")
    @classmethod
    def _check_bins(cls, bins: tuple[int, int] | None) -> tuple[int, int] | None:
        if bins and not BRIGHTEST_EDGE <= min(bins) < max(bins) <= FAINTEST_EDGE:
            raise ValueError(f"give two different M_V from {FAINTEST_EDGE} to {BRIGHTEST_EDGE}")
        return bins

    @model_validator(mode="after")
    def _check_method(self) -> Self:
        if self.model == "flexible" and (self.shape or self.method == "paper"):
            setting = "shape" if self.shape else "method: paper"
            raise ValueError(
                f"`{setting}` belongs to `model: deason`. Remove it, or use that model"
            )
        for setting in ("known", "same_galaxy", "wrong_labels", "halo_chance"):
            default = FitOptions.model_fields[setting].default
            if self.model == "deason" and getattr(self, setting) != default:
                raise ValueError(_NEEDS_FLEXIBLE.format(setting))
        labels = [label for labels in self.same_galaxy.values() for label in labels]
        if len(set(labels)) < len(labels):
            raise ValueError("`same_galaxy` lists a label twice. Put each in one galaxy only")
        if self.method == "paper" and (self.intercept_err or self.slope_err):
            raise ValueError(
                "method: paper has a fixed relation. Remove intercept_err and slope_err"
            )
        return self


class FitSettings(FitOptions):
    """Everything about a fit except its stars."""

    m_v: GalaxyMagnitude
    """Absolute V magnitude of all the light that the stars are a sample of."""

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
        """The prior and the likelihood alone, so that a change of effort reuses finished work.

        `convolve_errors` is dropped too, because it is applied when the stars are prepared.
        """
        kept = FitSettings.model_fields.keys() - {"sampler", "method", "convolve_errors"}
        return FitSettings(**{name: getattr(self, name) for name in kept})


class MockGalaxies(Settings):
    """Galaxies of one luminosity in a mock."""

    m_v: GalaxyMagnitude
    """Absolute V magnitude of each."""
    number: int = Field(default=1, ge=0, le=1_000_000)
    """How many there are."""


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
    shape: Shape | Literal["one-zone"] | None = None
    """The MDF that each galaxy's stars follow. `one-zone` is chemical evolution, with a history
    and a width of its own for each luminosity. By default it is the fit's own, or `one-zone` under
    `model: flexible` with `galaxies` or `on_relation`."""
    feh_err: float | None = Field(default=None, gt=0, le=1)
    """Measurement error of every star."""
    richest_of: int = Field(default=1, ge=1, le=10_000)
    """Generate this many samples and keep the one of highest mean [Fe/H]."""

    @model_validator(mode="after")
    def _check_galaxies(self) -> Self:
        if self.galaxies is not None and not any(group.number for group in self.galaxies):
            raise ValueError("a mock needs a galaxy. List one, or leave `galaxies` out")
        return self


class StarSample(SampleOptions):
    """One of several samples of the same population."""

    stars: StarTable | StarArrays
    """Its stars."""

    def options(self, window: tuple[float, float] | None) -> SampleOptions:
        """All but its stars, with `window` unless it has its own."""
        values = {name: getattr(self, name) for name in SampleOptions.model_fields}
        return SampleOptions(**values | {"window": self.window or window})


class MdfSettings(FitSettings):
    """`kind: mdf`: the progenitors of a sample of stars, from its metallicities."""

    stars: StarTable | StarArrays | MockStars | None = None
    """A table of stars, or a mock."""
    samples: dict[str, StarSample] = Field(default={}, max_length=MOST_SAMPLES)
    """In place of `stars`: several samples of one population, under names of your choice."""

    @model_validator(mode="after")
    def _check_stars(self) -> Self:
        if (self.stars is None) == (not self.samples):
            raise ValueError("`stars` is required, or else several `samples`, but not both")
        sources: list[object] = [sample.stars for sample in self.samples.values()] or [self.stars]
        used = {
            setting: [getattr(source, setting, None) is not None for source in sources]
            for setting in ("groups", "membership")
        }
        for setting, uses in {"samples": [bool(self.samples)], **used}.items():
            if self.model == "deason" and any(uses):
                raise ValueError(_NEEDS_FLEXIBLE.format(setting))
        if any(used["groups"]) and not all(used["groups"]):
            raise ValueError("give `groups` for every sample, or for none")
        return self
