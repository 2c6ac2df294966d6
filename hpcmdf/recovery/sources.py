"""Where a suite's haloes come from: Auriga snapshots, plain tables, or the mock generator."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Protocol, Self

from pydantic import Field, model_validator

from hpcmdf.core.names import natural_order
from hpcmdf.core.settings import InputFile, Kpc, Settings, in_units
from hpcmdf.errors import InputError
from hpcmdf.io.tables import TableFile
from hpcmdf.mdf.relation import RELATIONS, NamedRelation
from hpcmdf.recovery.layout import AurigaFiles

if TYPE_CHECKING:
    from hpcmdf.recovery.particles import Halo

MAX_HALOES = 10_000
MAX_PROGENITORS = 100_000
OLDEST = 14.0
"""Gyr: no lookback time is longer."""

Gyr = Annotated[float, in_units("Gyr")]


@dataclass(frozen=True)
class Selection:
    """Which of a halo's particles are fitted, and how much each counts."""

    radius: float
    weight_by_light: bool


class HaloSource(Protocol):
    """One halo. It says nothing of the others, so that adding haloes reuses the work on it."""

    @property
    def name(self) -> str: ...

    @property
    def files(self) -> tuple[Path, ...]: ...

    def read(self, selection: Selection) -> Halo: ...


class AurigaConventions(Settings):
    """What the files may leave unsaid."""

    length_unit: Kpc | None = Field(default=None, gt=0)
    """The snapshot's unit of length, without a and h. By default its UnitLength_in_cm."""
    solar_iron: float = Field(default=7.54, ge=7, le=8)
    """The Sun's iron abundance, on the scale where hydrogen has 12."""
    lookback_of: dict[float, Gyr] | None = Field(default=None, min_length=2)
    """If BoundFirstTime is not in Gyr ago: the lookback times of a few of its values."""


class AurigaSuite(AurigaConventions):
    """Snapshots in Auriga's layout."""

    folder: InputFile
    """The folder that holds halo_1, halo_2 and so on."""
    haloes: tuple[int | str, ...] | None = Field(default=None, min_length=1, max_length=MAX_HALOES)
    """Which of them, as in [6, 16, L1]. By default all."""
    snapshot: int = Field(default=127, ge=0, le=9999)
    """The snapshot's number. 127 is the present day at level 4."""
    lists: InputFile | None = None
    """The folder of accreted-particle lists. By default lists/accretedstardata in `folder`."""

    def sources(self) -> list[HaloSource]:
        conventions = AurigaConventions(
            **self.model_dump(include=set(AurigaConventions.model_fields))
        )
        return [
            AurigaHalo(
                name, AurigaFiles.find(self.folder, name, self.snapshot, self.lists), conventions
            )
            for name in self._names()
        ]

    def _names(self) -> Iterable[str]:
        if self.haloes:
            return dict.fromkeys(f"halo_{str(halo).removeprefix('halo_')}" for halo in self.haloes)
        names = [path.name for path in self.folder.glob("halo_*") if path.is_dir()]
        if not names:
            raise InputError(
                f"{self.folder} has no folder named halo_*. Set `folder` to the one that has them."
            )
        return sorted(names, key=natural_order)


@dataclass(frozen=True)
class AurigaHalo:
    name: str
    layout: AurigaFiles
    conventions: AurigaConventions

    @property
    def files(self) -> tuple[Path, ...]:
        return self.layout.all

    def read(self, selection: Selection) -> Halo:
        from hpcmdf.recovery.auriga import read_auriga

        return read_auriga(self.name, self.layout, self.conventions, selection)


class ParticleTable(TableFile):
    """A table with a row for each accreted star particle of one halo."""

    name: str | None = Field(default=None, pattern=r"^\w[\w .+-]*$")
    """The halo's name. By default its file's."""
    feh: str = "feh"
    """Column of [Fe/H]."""
    progenitor: str = "progenitor"
    """Column that names or numbers the galaxy that the particle came from."""
    light: str | None = None
    """Column of the particle's V luminosity, in Lsun."""
    progenitor_m_v: str | None = None
    """Column of its progenitor's M_V. By default that is the sum of its particles' light."""
    lookback: str | None = None
    """Column of when it was accreted, in Gyr ago."""
    distance: str | None = None
    """Column of its distance from the host's centre, in kpc. Without it all rows are inside."""

    @model_validator(mode="after")
    def _check_light(self) -> Self:
        if self.light is None and self.progenitor_m_v is None:
            raise ValueError("name a column for `light` or `progenitor_m_v`, or for both")
        return self

    def sources(self) -> list[HaloSource]:
        """One halo, or one for each file that a * in the file's name matches."""
        return [
            TableHalo(self.name or path.stem, self.model_copy(update={"file": path}))
            for path in self.matches()
        ]


@dataclass(frozen=True)
class TableHalo:
    name: str
    table: ParticleTable

    @property
    def files(self) -> tuple[Path, ...]:
        return self.table.files

    def read(self, selection: Selection) -> Halo:
        from hpcmdf.recovery.particle_table import read_particle_table

        return read_particle_table(self.table, selection)


class MockRecipe(Settings):
    """How a halo like Auriga's is generated."""

    seed: int = Field(default=0, ge=0)
    """Chooses the haloes. The campaign's own seed changes only their fits."""
    particles: int = Field(default=200_000, ge=100, le=20_000_000)
    """At least this many accreted particles lie within 20 kpc."""
    progenitors: int = Field(default=80, ge=1, le=10_000)
    """The mean number of destroyed galaxies."""
    faintest: float = Field(default=-7, ge=-16, le=0)
    """M_V of the luminosity function's faint end."""
    brightest: float = Field(default=-19.5, ge=-22, le=-2)
    """M_V of its bright end."""
    slope: float = Field(default=0.35, gt=0, le=2)
    """Between those ends, the number of galaxies in each magnitude falls as L to this power."""
    relation: NamedRelation = RELATIONS["auriga"]
    """The relation that the galaxies scatter about."""
    partial: float = Field(default=0.3, ge=0, le=1)
    """The share of galaxies whose debris lies mostly beyond 20 kpc."""
    late: float = Field(default=0.1, ge=0, le=1)
    """The share accreted in the last 5 Gyr. These are partial too, and keep a bound core."""
    late_offset: float = Field(default=0.3, ge=-2, le=2)
    """How far above the relation they lie, in dex."""
    in_situ: float = Field(default=1.0, ge=0, le=100)
    """In-situ particles for each accreted one within 20 kpc. The reader must leave them out."""

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if self.brightest >= self.faintest:
            raise ValueError("`brightest` must be a more negative M_V than `faintest`")
        return self


class MockSuite(MockRecipe):
    """Generated haloes. Each is written in Auriga's layout, and read back as a real one is."""

    haloes: int = Field(default=28, ge=1, le=MAX_HALOES)
    """How many."""

    def sources(self) -> list[HaloSource]:
        recipe = MockRecipe(**{name: getattr(self, name) for name in MockRecipe.model_fields})
        return [MockHalo(f"halo_{number}", recipe) for number in range(1, self.haloes + 1)]


@dataclass(frozen=True)
class MockHalo:
    name: str
    recipe: MockRecipe
    files: tuple[Path, ...] = ()

    def read(self, selection: Selection) -> Halo:
        from tempfile import TemporaryDirectory

        from hpcmdf.recovery.mock_files import write_mock_halo

        with TemporaryDirectory(prefix="hpcmdf-mock-") as folder:
            layout = write_mock_halo(Path(folder), self.name, self.recipe)
            return AurigaHalo(self.name, layout, AurigaConventions()).read(selection)
