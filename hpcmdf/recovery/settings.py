"""The settings of a recovery test."""

from collections import Counter
from typing import Annotated, Self

from pydantic import Field, model_validator

from hpcmdf.core.settings import Kpc, OneOrMany, in_units, validate
from hpcmdf.errors import InputError
from hpcmdf.mdf.relation import NamedRelation, Relation
from hpcmdf.mdf.settings import FitOptions, FitSettings
from hpcmdf.recovery.mocks.suite import MockSuite
from hpcmdf.recovery.simulations.auriga import AurigaSuite
from hpcmdf.recovery.simulations.halo import OLDEST, HaloSource, ParticleSelection
from hpcmdf.recovery.simulations.particle_table import ParticleTable

_SOURCES = ("auriga", "tables", "mocks")


class RecoverySettings(FitOptions):
    """`kind: recovery`: fit haloes whose progenitors are known, and score the fits."""

    auriga: AurigaSuite | None = None
    """Snapshots in Auriga's layout. Give one of `auriga`, `tables` and `mocks`."""
    tables: Annotated[tuple[ParticleTable, ...], OneOrMany, Field(min_length=1)] | None = None
    """One table of particles for each halo: a list, or one entry with a * in its file's name."""
    mocks: MockSuite | None = None
    """Generated haloes."""
    radius: Kpc = Field(default=20.0, gt=0)
    """Fit the accreted stars within this distance of the host."""
    weight_by_light: bool = True
    """Weight each particle by its V luminosity. The paper counts all particles equally."""
    feh_err: float | None = Field(default=None, gt=0, le=1)
    """Add a measurement error of this size to every [Fe/H]."""
    late: Annotated[float, in_units("Gyr")] = Field(default=5.0, ge=0, le=OLDEST)
    """Progenitors accreted more recently than this are left out of the calibration."""
    relation: NamedRelation | None = None  # type: ignore[assignment]
    """The relation to fit with. By default it is calibrated on the suite's own progenitors."""
    bins: tuple[int, int] = (-7, -22)
    """Whole M_V of the bins' two outer edges. Fainter progenitors are not calibrated or scored."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(getattr(self, name) is not None for name in _SOURCES) != 1:
            raise ValueError("give exactly one of `auriga`, `tables` and `mocks`")
        return self

    @property
    def selection(self) -> ParticleSelection:
        return ParticleSelection(self.radius, self.weight_by_light)

    def sources(self) -> list[HaloSource]:
        parts = self.tables or filter(None, [self.auriga, self.mocks])
        sources = [source for part in parts for source in part.sources()]
        name, uses = Counter(source.name for source in sources).most_common(1)[0]
        if uses > 1:
            raise InputError(f"{uses} tables are named {name!r}. Give each its own `name`.")
        return sources

    def fit_settings(self, m_v: float, relation: Relation) -> FitSettings:
        shared = {name: getattr(self, name) for name in FitOptions.model_fields}
        return validate(FitSettings, shared | {"m_v": m_v, "relation": relation})
