"""The tables of one fit."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hpcmdf.core.captions import captioned, stamp_text
from hpcmdf.core.counts import interval_columns, percentiles
from hpcmdf.hints import Table
from hpcmdf.mdf.headline import MERGER_RATIO, merger_chance
from hpcmdf.mdf.relation import magnitude
from hpcmdf.mdf.result import FitResult

_PERCENTS = (1, 16, 50, 84, 99)


def counts_table(fit: FitResult) -> Table:
    posterior = fit.posterior
    columns = {"m_v": posterior.bin_edges[:-1] + 0.0}
    columns |= interval_columns(posterior.cumulative(), percents=_PERCENTS)
    columns |= interval_columns(posterior.differential(), "bin_", _PERCENTS)
    columns |= interval_columns(fit.prior.cumulative(), "prior_")
    if fit.has_truth:
        columns["true"] = fit.true_n_brighter_than(columns["m_v"])
    caption = (
        f"{stamp_text(fit)}The number of progenitors brighter than each M_V, the number in the "
        "magnitude that ends there, and the first of those under the prior. A galaxy fainter than "
        f"{fit.one_star_m_v:.1f} gives less than one star."
    )
    table = captioned(columns, caption, "g")[::-1]
    table["m_v"].unit = "mag"
    table.meta.update(converged=fit.converged, mock=fit.is_mock)
    return table


def progenitor_table(fit: FitResult) -> Table:
    rows = [
        {"progenitor": name.removeprefix("progenitor_")}
        | _with_ends({"galaxy_m_v": drawn["m_v"], "feh": drawn["feh"], "width": drawn["width"]})
        for name, drawn in fit.bright_progenitors().items()
        # The fit says nothing of a progenitor that is usually too faint to give one star.
        if np.median(drawn["m_v"]) <= fit.one_star_m_v
        or name in ("progenitor_1", *fit.settings["known"])
    ]
    caption = (
        f"{stamp_text(fit)}The brightest progenitors by rank, and any known ones by name: each "
        "one's M_V, its mean [Fe/H], and the standard deviation of its [Fe/H]."
    )
    return captioned(rows, caption)


def group_table(fit: FitResult) -> Table:
    m_v, rows = fit.headline.m_v, []
    for group in fit.groups or [""]:  # `progenitors_of` refuses a fit with no groups.
        drawn = fit.progenitors_of(group)
        draws = {"total_m_v": magnitude(np.log10(drawn.luminosity()))}
        draws |= {"galaxy_m_v": drawn.brightest_m_v(), "count": drawn.n_brighter_than(m_v)}
        chance = {"merger_chance": merger_chance(drawn, MERGER_RATIO)}
        rows.append({"group": group or "unlabelled"} | _with_ends(draws) | chance)
    table = captioned(
        rows,
        f"{stamp_text(fit)}Each group's M_V, that of its brightest galaxy, its number of galaxies "
        f"brighter than {m_v:g}, and the chance of a merger above 1:{1 / MERGER_RATIO:g} in light.",
    )
    for name, heading in ("galaxy_m_v", "$M_{V,1}$"), ("count", f"$N(<{m_v:g})$"):
        table[name].meta["heading"] = heading
    return table


def rows_read(fit: FitResult) -> Table:
    rows = [{"stars": name, "rows": number} for name, number in row_counts(fit).items()]
    return captioned(rows, f"The stars of {fit.sample['source']}.")


def row_counts(fit: FitResult) -> dict[str, int]:
    """Return how many rows were read, dropped for each reason, and fitted."""
    dropped = {f"dropped: {reason}": rows for reason, rows in fit.sample["dropped"].items()}
    return {"read": fit.sample["rows"], **dropped, "fitted": fit.n_stars}


def _with_ends(draws: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """Return the columns for each quantity's median and its 16th and 84th percentiles."""
    return {
        name + end: value
        for name, drawn in draws.items()
        for end, value in zip(("", "_p16", "_p84"), percentiles(drawn, (50, 16, 84)), strict=True)
    }
