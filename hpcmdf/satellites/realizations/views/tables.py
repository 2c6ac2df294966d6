"""The tables of a census."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from hpcmdf.core.captions import captioned
from hpcmdf.core.counts import percentiles
from hpcmdf.core.work import unpack_json
from hpcmdf.satellites import paper
from hpcmdf.satellites.realizations.result import CensusCounts
from hpcmdf.satellites.realizations.views.wording import survey_names

if TYPE_CHECKING:
    from astropy.table import Table

_PERCENTS = {"p01": 1, "p025": 2.5, "p16": 16, "median": 50, "p84": 84, "p975": 97.5, "p99": 99}


def _table(columns: Mapping[str, Any], caption: str, **formats: str) -> Table:
    from astropy.table import Table

    table = captioned(Table(dict(columns)), caption, ".1f", **formats)
    if "median" in columns and "m_v" not in columns:
        table["median"].meta["heading"] = "$N$"
    return table


def _about(census: CensusCounts) -> str:
    hosts = " The hosts are synthetic." if census.synthetic else ""
    if census.profile_is_rejected:
        hosts += " The satellites' distances reject the hosts' profile."
    return f"within {census.settings['outer_radius']:g} kpc, from {survey_names(census)}.{hosts}"


def _observed(census: CensusCounts) -> str:
    used, known = census.n_observed(np.inf), len(census.known_m_v)
    return f" Observed are only the {used} used, of {known} in the catalogue." * bool(used < known)


def _interval_columns(samples: list[np.ndarray]) -> dict[str, np.ndarray]:
    names = ("p16", "median", "p84")
    limits = [percentiles(values) for values in samples]
    return dict(zip(names, np.transpose(limits), strict=True))


def luminosity_table(census: CensusCounts) -> Table:
    brightest, faintest = census.settings["complete_to"], census.settings["faintest"]
    steps = np.arange(np.floor(2 * brightest) + 1, np.floor(2 * faintest) + 1) / 2
    m_v = np.append(brightest, steps)
    limits = census.curves.percentiles(m_v, list(_PERCENTS.values()))
    return _table(
        {
            "m_v": m_v,
            "observed": census.n_observed(m_v),
            **dict(zip(_PERCENTS, limits.T, strict=True)),
        },
        f"Satellites at least as bright as M_V {_about(census)}{_observed(census)}",
    )


def range_table(census: CensusCounts) -> Table:
    ranges = {"ultrafaint": paper.ULTRAFAINT, "hyperfaint": paper.HYPERFAINT}
    bright, faint = np.minimum(list(ranges.values()), census.settings["faintest"]).T
    counts = [census.n_between(*pair) for pair in zip(bright, faint, strict=True)]
    columns = {"dwarfs": list(ranges), "fainter_than": bright, "to_m_v": faint}
    columns["observed"] = census.n_observed(faint) - census.n_observed(bright)
    return _table(
        columns | _interval_columns(counts), f"Dwarfs by class {_about(census)}{_observed(census)}"
    )


def host_table(census: CensusCounts, m_v: float) -> Table:
    host, sizes = census.data["block_host"][()], census.data["block_size"][()]
    realizations = np.bincount(host, sizes).astype(int)
    counts = np.split(census.n_brighter_than(m_v), np.cumsum(realizations)[:-1])
    alpha, scale_radius = census.of_hosts("einasto").T
    columns = {
        "host": census.host_names,
        **_interval_columns(counts),
        "ran_out": np.bincount(host, census.data["block_ran_out"][()]) / realizations,
        "profile_p": census.profile_p_values[:-1],
        "tracers": census.of_hosts("own"),
        "filled": census.of_hosts("filled"),
        "extent_kpc": census.of_hosts("extent"),
        "alpha": alpha,
        "r_2_kpc": scale_radius,
    }
    if np.isfinite(r200 := census.of_hosts("r200")).all():
        columns["c200"] = r200 / scale_radius
    caption = (
        f"Each host's count at M_V = {m_v:g} {_about(census)} Also given are the fraction of"
        " realizations in which its tracers ran out, the p-value of the satellites' distances on"
        " its profile, how many tracers were filled in beyond its extent, and its Einasto fit."
    )
    return _table(columns, caption, ran_out=".3f", profile_p=".3f", alpha=".2f", c200=".2f")


def satellite_table(census: CensusCounts) -> Table:
    names = np.array([survey["name"] for survey in census.settings["surveys"]])
    columns = {
        "name": [name.decode() for name in census.observed("name")],
        "m_v": census.observed("m_v"),
        "distance_kpc": census.observed("distance"),
        "found_by": ["+".join(names[found]) or "classical" for found in census.observed("member")],
        "p_lmc": census.observed("p_lmc"),
        "p_galaxy": census.observed("p_galaxy"),
    }
    return _table(
        columns, "The observed satellites that the count used.", p_lmc=".2f", p_galaxy=".2f"
    )


def dropped_table(census: CensusCounts) -> Table | None:
    records = [
        census.data[name] for name in ("observed/dropped", "hosts/dropped") if name in census.data
    ]
    rows = [
        row for stored in records for i in range(stored.shape[0]) for row in unpack_json(stored, i)
    ]
    columns = zip(["source", "reason", "rows"], zip(*rows, strict=True), strict=True)
    return _table(dict(columns), "Rows of input that were left out.") if rows else None
