"""How a galaxy's luminosity sets its metallicities."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from hpcmdf.core.settings import Settings
from hpcmdf.errors import did_you_mean

SOLAR_M_V = 4.81
NARROWEST_MDF = 0.1
OUTLIER_SIGMAS = 3.5
"""A galaxy that lies this many standard deviations from the relation is an outlier."""


def log_luminosity[Number: (float, np.ndarray)](m_v: Number) -> Number:
    return (SOLAR_M_V - m_v) / 2.5


def magnitude[Number: (float, np.ndarray)](log_l: Number) -> Number:
    return SOLAR_M_V - 2.5 * log_l


class Relation(Settings):
    """A luminosity-metallicity relation."""

    intercept: float = Field(ge=-4, le=1)
    """Mean [Fe/H] of a galaxy of 1e6 Lsun."""
    slope: float = Field(ge=-1, le=1)
    """Change in mean [Fe/H] for each dex of luminosity."""
    scatter: float = Field(ge=0, le=1)
    """Standard deviation of galaxies' mean [Fe/H] about the relation."""
    width: float = Field(ge=NARROWEST_MDF, le=2)
    """Standard deviation of [Fe/H] within a galaxy of 1e5 Lsun."""
    width_slope: float = Field(default=0.0, ge=-0.5, le=0.5)
    """Change in that width for each dex of luminosity."""

    def mean_at[Number: (float, np.ndarray)](self, log_l: Number) -> Number:
        return self.intercept + self.slope * (log_l - 6)

    def width_at[Number: (float, np.ndarray)](self, log_l: Number) -> Number:
        return np.maximum(self.width + self.width_slope * (log_l - 5), NARROWEST_MDF)


RELATIONS = {
    "dwarfs": Relation(intercept=-1.68, slope=0.29, scatter=0.15, width=0.45, width_slope=-0.06),
    "destroyed": Relation(intercept=-1.98, slope=0.29, scatter=0.15, width=0.45, width_slope=-0.06),
    "auriga": Relation(intercept=-1.69, slope=0.39, scatter=0.3, width=0.4),
}


def _by_name(value: Any) -> Any:
    if isinstance(value, Mapping):
        # A width that is given without its slope holds at every luminosity.
        usual = RELATIONS["dwarfs"].model_dump(
            exclude={"width_slope"} if "width" in value else None
        )
        return {**usual, **value}
    if not isinstance(value, str):
        return value
    if value.lower() not in RELATIONS:
        raise ValueError(f"there is no relation {value!r}. {did_you_mean(value, RELATIONS)}")
    return RELATIONS[value.lower()]


NamedRelation = Annotated[Relation, BeforeValidator(_by_name)]
"""A relation's name, or any of its five numbers. Those left out are as in `dwarfs`."""
