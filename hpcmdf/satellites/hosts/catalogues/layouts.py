"""The settings of a subhalo catalogue, and each known layout as a set of them."""

import glob
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from hpcmdf.core.names import natural_order
from hpcmdf.core.settings import InputFile, OneOrMany, SolarMasses
from hpcmdf.io.tables import TableFile

_ROCKSTAR = {
    "length_unit": "Mpc/h",
    "id": "id",
    "mass": "mvir",
    "mass_unit": "Msun/h",
    "mass_definition": "vir",
    "scale_radius": "rs",
    "scale_radius_unit": "kpc/h",
}
_RMAX = "0.4624 kpc"  # An NFW halo's circular velocity peaks at 2.163 scale radii.

LAYOUTS: dict[str, dict[str, Any]] = {
    "table": {},
    "newton": {
        "table": "Original+Orphan+Baryons",
        "position": "cop",
        "length_unit": "Mpc",
        "central": "FOFCentre",
        "largest": 1,
    },
    "rockstar": _ROCKSTAR,
    "consistent-trees": _ROCKSTAR,
    "subfind": {
        "table": "Subhalo",
        "position": "SubhaloPos",
        "v_peak": "SubhaloVpeak",
        "host_table": "Group",
        "host_position": "GroupPos",
        "mass": "Group_M_Crit200",
        "mass_unit": "1e10 Msun/h",
    },
    "elvis": {
        "length_unit": "Mpc",
        "id": "ID",
        "mass": "Mvir",
        "mass_definition": "vir",
        "scale_radius": "Rmax",
        "scale_radius_unit": _RMAX,
        "omega_m": 0.266,
        "largest": 2,
    },
    "via-lactea": {
        "position": ("col8", "col9", "col10"),
        "length_unit": "kpc",
        "v_peak": "col3",
        "id": "col1",
        "mass": "col6",
        "mass_definition": "200m",
        "scale_radius": "col5",
        "scale_radius_unit": _RMAX,
        "omega_m": 0.238,
        "largest": 1,
    },
}

Mass = Annotated[SolarMasses, Field(gt=0)]


class Catalogue(TableFile):
    """Subhaloes in a file. A `layout` sets the other settings, and any can be overridden."""

    file: InputFile
    """With * or ?, each file that matches is a catalogue, or for SubFind a chunk of one."""
    layout: Literal[
        "table", "newton", "rockstar", "consistent-trees", "subfind", "elvis", "via-lactea"
    ] = "table"
    """`newton` is the HDF5 layout of Newton et al.'s program."""
    position: Annotated[tuple[str, ...], OneOrMany] = ("x", "y", "z")
    """Three columns, or one of 3-vectors."""
    length_unit: str | None = None
    """The unit of positions and `box`, such as kpc or Mpc/h. By default, the file's own."""
    v_peak: str | None = "vpeak"
    """The column of peak circular velocity in km/s. With null, every row is a tracer."""
    id: str | None = None
    """The column of halo ids. By default, rows are numbered from 0."""
    mass: str | None = None
    """The column that holds the hosts' masses. With none, positions are taken as host-centred."""
    mass_unit: str = "Msun"
    """The unit of that column, such as 1e10 Msun/h."""
    mass_definition: Literal["200c", "200m", "vir"] = "200c"
    """Other masses are converted to 200c along an NFW profile."""
    scale_radius: str | None = None
    """The column of NFW scale radii, for that conversion. With none, the concentration is 10."""
    scale_radius_unit: str = "kpc"
    """The unit of that column, such as kpc/h."""
    m200: Mass | None = None
    """The host's M200, in place of a `mass` column."""
    group_by: str | None = None
    """For host-centred lists of many hosts: the column of each row's host. `mass` is the host's."""
    host_id: Annotated[tuple[int | str, ...], OneOrMany] = ()
    """Choose hosts by id."""
    host_mass: tuple[Mass, Mass] | None = None
    """Or choose every distinct halo with M200 in this range: by default, 0.5e12 to 2.5e12 Msun."""
    largest: int | None = Field(None, ge=1)
    """Or choose this many of the largest haloes, less any under a fifth of the first's mass."""
    central: str | None = None
    """A column that is not 0 for central haloes. With no `mass`, they are ranked by `v_peak`."""
    host_table: str | None = None
    """The table that lists the hosts, if it is not that of the subhaloes."""
    host_position: Annotated[tuple[str, ...], OneOrMany] = ()
    """The columns of the hosts' positions in that table."""
    orphans: InputFile | None = None
    """A second file of tracers, with the same position and `v_peak` columns."""
    h: float | None = Field(None, gt=0.2, lt=2)
    """H0 / (100 km/s/Mpc), for units with /h. By default, the one that the file states."""
    omega_m: float | None = Field(None, gt=0, le=1)
    """Today's density of matter. By default, the one that the file states, or else 0.3."""
    scale_factor: float | None = Field(None, gt=0)
    """Turns comoving lengths into physical ones. By default, the file's own, or else 1."""
    box: float | None = Field(None, gt=0)
    """The side of a periodic box. By default, the one that the file states."""
    all_chunks: bool = True
    """Read every chunk of a SubFind table, and stop if one is missing."""

    @model_validator(mode="before")
    @classmethod
    def _with_layout(cls, value: Any) -> Any:
        if isinstance(value, str | Path):
            return {"file": value}
        if not isinstance(value, Mapping):
            return value
        value = dict(value)
        if str(value.get("format")).lower() in LAYOUTS:
            value["layout"] = value.pop("format")
        if isinstance(value.get("layout"), str):
            value["layout"] = value["layout"].lower()
        defaults = LAYOUTS.get(str(value.get("layout")), {})
        if value.get("host_id") is not None or value.get("host_mass"):
            defaults = {**defaults, "largest": None}
        return {**defaults, **value}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.position) not in (1, 3) or len(self.host_position) not in (0, 1, 3):
            raise ValueError("a position is three columns, or one column of 3-vectors")
        if sum(map(bool, (self.host_id, self.host_mass, self.largest))) > 1:
            raise ValueError("choose hosts by just one of host_id, host_mass and largest")
        if self.host_mass and (not self.mass or self.host_mass[0] >= self.host_mass[1]):
            raise ValueError("host_mass is [least, most], and needs the `mass` column")
        if self.largest and not (self.mass or (self.central and self.v_peak)):
            raise ValueError("largest needs the `mass` column")
        return self

    @property
    def depleted(self) -> bool:
        """Whether the subhaloes that a disc would destroy have already been removed."""
        return self.layout == "newton" and "baryons" in str(self.table).lower()

    @property
    def centred(self) -> bool:
        """Whether positions are relative to hosts that have no rows of their own."""
        return bool(self.group_by) or not (self.mass or self.central or self.host_id)

    def file_sets(self) -> list[tuple[Path, ...]]:
        """Return the files of each catalogue that `file` names."""
        if self.layout != "subfind":
            return [(file,) for file in self.matches()]
        tables: dict[Path, set[Path]] = {}
        for file in self.matches():
            stem = re.sub(r"\.\d+$", "", file.stem)
            chunks = tables.setdefault(file.parent / stem, set())
            if self.all_chunks and not chunks:
                chunks.update(file.parent.glob(f"{glob.escape(stem)}.[0-9]*{file.suffix}"))
            chunks.add(file)
        return [tuple(sorted(tables[stem], key=natural_order)) for stem in sorted(tables)]
