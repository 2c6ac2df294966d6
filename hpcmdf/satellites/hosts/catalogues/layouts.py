"""What is known of halo finders' files. Each layout is a set of defaults for `Catalogue`."""

import re
from pathlib import Path
from typing import Any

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


def aquarius_m200(file: Path) -> float | None:
    """Return the mass of the Aquarius host that a file is named after, if it is one."""
    named = re.match(r"Aq[-_]?([A-E])(?![a-z])", file.name, re.IGNORECASE)
    return AQUARIUS_M200[named[1].upper()] if named else None


def definition_named_by(column: Any) -> dict[str, str]:
    """Return the `mass_definition` that a column's name states, if it states one."""
    if column is None:
        return {"mass_definition": "200c"}
    if re.search(r"500_?[cbm]|(crit|mean)_?2?500", str(column), re.IGNORECASE):
        raise ValueError(f"`mass` must be a column of M200c, M200m or virial masses, not {column}")
    for definition, pattern in _DEFINITIONS.items():
        if re.search(pattern, str(column), re.IGNORECASE):
            return {"mass_definition": definition}
    return {}
