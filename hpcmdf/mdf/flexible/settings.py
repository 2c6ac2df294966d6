"""The settings through which a fit uses what is already known of its stars and progenitors."""

from itertools import pairwise
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hpcmdf.core.settings import Settings, in_units

MOST_GROUPS = 40
MOST_SAMPLES = 12
MOST_KNOWN = 20


def _check_window(window: tuple[float, float]) -> tuple[float, float]:
    if window[1] - window[0] < 0.1:
        raise ValueError(
            f"the window {list(window)} is empty or under 0.1 dex wide. "
            "Give the lower [Fe/H] first, as in [-4, -0.8]"
        )
    return window


def as_label(label: object) -> str:
    """A label as the stars hold it: 3 and 3.0 are both "3"."""
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


Window = Annotated[tuple[float, float], AfterValidator(_check_window)]
Label = Annotated[str, BeforeValidator(as_label)]


class KnownProgenitor(Settings):
    """A progenitor whose luminosity or mean [Fe/H] was measured in another way."""

    m_v: Annotated[float, in_units("mag")] | None = Field(default=None, lt=0)
    """Absolute V magnitude of its light, in the region that the stars sample."""
    m_v_err: Annotated[float, in_units("mag")] = Field(default=0.5, ge=0.01, le=5)
    """Standard error of `m_v`."""
    feh: float | None = Field(default=None, ge=-4, le=1)
    """Its mean [Fe/H]."""
    feh_err: float = Field(default=0.1, ge=0.005, le=1)
    """Standard error of `feh`, including any offset between its scale and that of the stars."""
    group: Label | None = None
    """The label of the group that holds its stars, or "" for the unlabelled. By default, any."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.m_v is None and self.feh is None:
            raise ValueError("a known progenitor needs its `m_v`, its `feh` or both")
        return self


class FehSelection(Settings):
    """A star's relative chance of being in a sample, against its true [Fe/H]."""

    feh: tuple[float, ...] = Field(min_length=2, max_length=1000)
    """Rising values of [Fe/H]. The chance is linear between them, and level beyond the ends."""
    chance: tuple[Annotated[float, Field(ge=0)], ...]
    """The chance at each, in any units."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.feh) != len(self.chance) or not any(self.chance):
            raise ValueError("give one `chance` for each `feh`, and not all of them 0")
        if any(low >= high for low, high in pairwise(self.feh)):
            raise ValueError("`feh` must rise from each value to the next")
        return self


class SampleOptions(Settings):
    """How one sample's metallicities were selected and measured."""

    window: Window | None = None
    """Fit only its stars between these two measured [Fe/H]. By default, the fit's `window`."""
    zero_point: float = Field(default=0.0, ge=-1, le=1)
    """By how much its [Fe/H] are expected to be too high, in dex."""
    zero_point_err: float | None = Field(default=None, ge=0, le=1)
    """Standard error of `zero_point`, which is then fitted. By default it is 0 for the first
    sample, which sets the scale, and 0.2 for the others."""
    selection: FehSelection | None = None
    """How its selection depends on [Fe/H]. By default it does not."""
