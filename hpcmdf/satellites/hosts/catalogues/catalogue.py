"""`Catalogue`, the setting that describes a file of subhaloes and says which hosts to take.

A layout is a set of defaults for the files of one halo finder or simulation. `rows` reads the file,
and `subhaloes` finds the hosts and their subhaloes in it.
"""

import glob
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from hpcmdf.core.names import natural_order
from hpcmdf.core.settings import InputFile, OneOrMany, SolarMasses
from hpcmdf.errors import InputError
from hpcmdf.hints import Table
from hpcmdf.io.tables import TableFile, Tally
from hpcmdf.satellites.hosts.catalogues.merger_trees import is_tree_file, tree_chunks

_ROCKSTAR = {
    "length_unit": "Mpc/h",
    "id": "id",
    "mass": "mvir",
    "mass_unit": "Msun/h",
    "mass_definition": "vir",
    "scale_radius": "rs",
    "scale_radius_unit": "kpc/h",
}
_RMAX = "0.4624 kpc"
"""The unit that turns a column of Rmax in kpc into scale radii.

An NFW halo's circular velocity peaks at Rmax, which is 2.163 scale radii.
"""

LAYOUTS: dict[str, dict[str, Any]] = {
    "table": {},
    "newton": {
        "table": "Original+Orphan+Baryons",
        "position": ("cop",),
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

AQUARIUS_M200 = {"A": 1.839e12, "B": 0.819e12, "C": 1.774e12, "D": 1.774e12, "E": 1.185e12}
"""The Aquarius hosts' M200 in Msun, from Newton et al.'s program. Their files hold no masses."""

_DEFINITIONS = {
    "200c": r"200_?c|crit_?200",
    "200m": r"200_?(b|m|mean)(?![a-z])|mean_?200",
    "vir": r"[m_]vir|virial|tophat",
}
"""How halo finders name a column of each kind of mass."""

Mass = Annotated[SolarMasses, Field(gt=0)]


def _aquarius_m200(file: Path) -> float | None:
    """Return the mass of the Aquarius host that a file is named after, if it is one."""
    named = re.match(r"Aq[-_]?([A-E])(?![a-z])", file.name, re.IGNORECASE)
    return AQUARIUS_M200[named[1].upper()] if named else None


def _definition_named_by(column: Any) -> dict[str, str]:
    """Return the `mass_definition` that a column's name states, if it states one."""
    if column is None:
        return {"mass_definition": "200c"}
    if re.search(r"500_?[cbm]|(crit|mean)_?2?500", str(column), re.IGNORECASE):
        raise ValueError(f"`mass` must be a column of M200c, M200m or virial masses, not {column}")
    for definition, pattern in _DEFINITIONS.items():
        if re.search(pattern, str(column), re.IGNORECASE):
            return {"mass_definition": definition}
    return {}


class Catalogue(TableFile):
    """Subhaloes in a file. A `layout` sets the other settings, and any can be overridden."""

    file: InputFile
    """With * or ?, each match is a catalogue, or a part of one for SubFind and tree_*.dat files."""
    layout: Literal[
        "table", "newton", "rockstar", "consistent-trees", "subfind", "elvis", "via-lactea"
    ] = "table"
    """The kind of file. For Newton et al.'s Aq-*_processed_trees.hdf5 the default is `newton`."""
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
    """How `mass` is defined, for its conversion to M200c. By default, what its name says."""
    scale_radius: str | None = None
    """The column of NFW scale radii, for that conversion. With none, the concentration is 10."""
    scale_radius_unit: str = "kpc"
    """The unit of that column, such as kpc/h."""
    m200: Mass | None = None
    """The host's M200, in place of a `mass` column. It is built in for the five Aquarius hosts."""
    group_by: str | None = None
    """For host-centred lists of many hosts: the column of each row's host. `mass` is the host's."""
    host_id: Annotated[tuple[int | str, ...], OneOrMany] = ()
    """Choose hosts by id."""
    host_mass: tuple[Mass, Mass] | None = None
    """Or choose every distinct halo with M200 in this range: by default, 0.5e12 to 2.5e12 Msun."""
    largest: int | None = Field(None, ge=1)
    """Or choose this many of the largest haloes, except any under a fifth of the largest's mass."""
    central: str | None = None
    """A column that is not 0 for central haloes. With no `mass`, they are ranked by `v_peak`."""
    host_table: str | None = None
    """The table that lists the hosts, if it is not that of the subhaloes."""
    host_position: Annotated[tuple[str, ...], OneOrMany] = ()
    """The columns of the hosts' positions in that table."""
    orphans: InputFile | None = None
    """A second file, of subhaloes that the halo finder lost, with the same columns."""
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
        """Fill in the layout's defaults, under any settings that were given."""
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
            # The user has chosen hosts, and the layout's own choice would conflict with that.
            defaults = {**defaults, "largest": None}
        if "mass" in value and "mass_definition" not in value:
            value |= _definition_named_by(value["mass"])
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
        if self.mass_definition != "200c" and not self.mass:
            raise ValueError("mass_definition describes the `mass` column; `m200` is always M200c")
        if not self.all_chunks and self.layout != "subfind":
            raise ValueError("all_chunks has an effect only with `layout: subfind`")
        return self

    @property
    def depleted(self) -> bool:
        """Whether the subhaloes that a disc would destroy have already been removed."""
        return self.layout == "newton" and "baryons" in str(self.table).lower()

    @property
    def centred(self) -> bool:
        """Whether positions are relative to hosts that have no rows of their own."""
        return bool(self.group_by) or not (self.mass or self.central or self.host_id)

    def chunks(self, columns: Sequence[str], tally: Tally) -> Iterator[tuple[Table, np.ndarray]]:
        if self.holds_trees():
            return tree_chunks(self, columns, tally)
        return super().chunks(columns, tally)

    def holds_trees(self) -> bool:
        """Return whether the file holds merger trees, and not a plain list of haloes."""
        return self.layout == "consistent-trees" and is_tree_file(self.file)

    def parts(self) -> list[tuple[Catalogue, tuple[Path, ...]]]:
        """Return the settings and the files of each catalogue that `file` names."""
        parts = [(self._for_file(files[0]), files) for files in self._file_sets()]
        masses = {_aquarius_m200(files[0]) for part, files in parts if part.layout == "newton"}
        if self.m200 and len(masses - {None}) > 1:
            raise InputError(
                f"{self.file} matches Aquarius hosts of different masses, so one `m200` cannot be "
                "right for them all. Leave it out, since their masses are known."
            )
        return parts

    def _for_file(self, file: Path) -> Catalogue:
        """Fill in what the name of one of Newton et al.'s files tells: its layout and its mass."""
        known: dict[str, Any] = {}
        if self.layout == "table" and file.name.endswith("_processed_trees.hdf5"):
            unset = LAYOUTS["newton"].keys() - self.model_fields_set
            known = {"layout": "newton"} | {name: LAYOUTS["newton"][name] for name in unset}
            if self.host_id or self.host_mass:
                known.pop("largest", None)
        if (known or self.layout == "newton") and not (self.m200 or self.mass):
            known["m200"] = _aquarius_m200(file)
        return self.model_copy(update=known)

    def _file_sets(self) -> list[tuple[Path, ...]]:
        """Group the matching files, so that the chunks of one catalogue are read together."""
        sets: dict[Path, set[Path]] = {}
        for file in self.matches():
            key = file
            if self.layout == "subfind":
                key = file.with_name(re.sub(r"\.\d+$", "", file.stem))
                if self.all_chunks and key not in sets:
                    sets[key] = {*file.parent.glob(f"{glob.escape(key.name)}.[0-9]*{file.suffix}")}
            elif self.layout == "consistent-trees" and re.match(r"tree(_\d+){3}\.", file.name):
                key = file.parent
            sets.setdefault(key, set()).add(file)
        return [tuple(sorted(files, key=natural_order)) for files in sets.values()]
