"""The tables of one fit."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from hpcmdf.core.captions import captioned, stamp_text
from hpcmdf.core.counts import percentiles
from hpcmdf.mdf.headline import MERGER_RATIO, merger_chance
from hpcmdf.mdf.relation import magnitude
from hpcmdf.mdf.result import FitResult

if TYPE_CHECKING:
    from astropy.table import Table

PERCENTS = {"p01": 1, "p16": 16, "median": 50, "p84": 84, "p99": 99}


def counts_table(fit: FitResult) -> Table:
    from astropy.table import Table

    posterior = fit.posterior
    table = Table({"m_v": posterior.bin_edges[:-1] + 0.0}, units={"m_v": "mag"})
    for prefix, draws, names in (
        ("", posterior.cumulative(), PERCENTS),
        ("bin_", posterior.differential(), PERCENTS),
        ("prior_", fit.prior.cumulative(), ("p16", "median", "p84")),
    ):
        for name in names:
            table[prefix + name] = percentiles(draws, PERCENTS[name])
    if fit.has_truth:
        table["true"] = fit.true_n_brighter_than(table["m_v"])
    table.meta["caption"] = (
        f"{stamp_text(fit)}The number of progenitors brighter than each M_V, the number in the "
        "magnitude that ends there, and the first of those under the prior. A galaxy fainter than "
        f"{fit.one_star_m_v:.1f} gives less than one star."
    )
    table.meta.update(converged=fit.converged, mock=fit.is_mock)
    table.reverse()
    return table


def progenitor_table(fit: FitResult) -> Table:
    from astropy.table import Table

    rows = [
        {"progenitor": name.removeprefix("progenitor_")}
        | _with_ends({"galaxy_m_v": drawn["m_v"], "feh": drawn["feh"], "width": drawn["width"]})
        for name, drawn in fit.bright_progenitors().items()
        # The fit says nothing of a progenitor that is usually too faint to give one star.
        if np.median(drawn["m_v"]) <= fit.one_star_m_v
        or name in ("progenitor_1", *fit.settings["known"])
    ]
    table = captioned(
        Table(rows),
        f"{stamp_text(fit)}The brightest progenitors by rank, and any known ones by name: each "
        "one's M_V, its mean [Fe/H], and the standard deviation of its [Fe/H].",
    )
    return _headed(table, galaxy_m_v="$M_V$", feh=r"$\langle$[Fe/H]$\rangle$", width=r"$\sigma$")


def group_table(fit: FitResult, m_v: float) -> Table:
    from astropy.table import Table

    rows = []
    for group in fit.groups:
        drawn = fit.progenitors_of(group)
        draws = {"total_m_v": magnitude(np.log10(drawn.luminosity()))}
        draws |= {"galaxy_m_v": drawn.brightest_m_v(), "count": drawn.n_brighter_than(m_v)}
        chance = {"merger_chance": merger_chance(drawn, MERGER_RATIO)}
        rows.append({"group": group or "unlabelled"} | _with_ends(draws) | chance)
    table = captioned(
        Table(rows),
        f"{stamp_text(fit)}Each group's M_V, that of its brightest galaxy, its number of galaxies "
        f"brighter than {m_v:g}, and the chance of a merger above 1:{1 / MERGER_RATIO:g} in light.",
    )
    headings = {"total_m_v": "$M_V$", "galaxy_m_v": "$M_{V,1}$", "count": f"$N(<{m_v:g})$"}
    return _headed(table, **headings)


def rows_read(fit: FitResult) -> Table:
    from astropy.table import Table

    dropped = [(f"dropped: {reason}", n) for reason, n in fit.sample["dropped"].items()]
    rows = [("read", fit.sample["rows"]), *dropped, ("fitted", fit.n_stars)]
    table = Table(rows=rows, names=("stars", "rows"))
    return captioned(table, f"The stars of {fit.sample['source']}.")


def _with_ends(draws: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """Return the columns for each quantity's median and its 16th and 84th percentiles."""
    return {
        name + end: value
        for name, drawn in draws.items()
        for end, value in zip(("", "_p16", "_p84"), percentiles(drawn, (50, 16, 84)), strict=True)
    }


def _headed(table: Table, **headings: str) -> Table:
    for name, heading in headings.items():
        table[name].meta["heading"] = heading
    return table
