"""Destroyed and surviving dwarfs on one luminosity function: Figure 5 of Deason et al."""

from collections.abc import Mapping, Sequence

import numpy as np

from hpcmdf import plotting
from hpcmdf.core.captions import captioned, stamp_text, stamps
from hpcmdf.core.counts import interval_columns, percentiles
from hpcmdf.core.result import Chart, Section
from hpcmdf.hints import Axes, Figure, Table
from hpcmdf.mdf.views.fit import MdfFit
from hpcmdf.report.summaries import Summary
from hpcmdf.satellites.population.views import PopulationFit
from hpcmdf.satellites.realizations.views import Census

type Survivors = Census | PopulationFit

HALO_M_V = -17.7
"""The Milky Way's stellar halo, as Deason et al. take it."""
FAINTEST_HALO = -16
"""A host with a fainter M_V than this is taken for a dwarf galaxy, not a stellar halo."""

FIT_COLOURS = plotting.COLOURS[1:5]
LONGEST_LABEL = 48
ZERO = 1e-3
"""Stands for a count of zero, below the foot of a logarithmic axis."""


def plot_together(
    fits: MdfFit | Mapping[str, MdfFit], census: Survivors, ax: Axes | None = None
) -> Axes:
    """Draw N(<M_V) of the Milky Way's destroyed dwarfs beside that of its surviving ones.

    Parameters
    ----------
    fits
        A fit to the stars of the stellar halo, or several by name. The progenitors of a dwarf
        galaxy are not the Milky Way's destroyed dwarfs, and are labelled as progenitors.
    census
        The surviving satellites, from `count_satellites` or `fit_population`.
    ax
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    named = fits if isinstance(fits, Mapping) else {"": fits}
    ax = plotting.axes_or_new(ax)
    _draw(ax, named, census, cumulative=True)
    ax.legend(loc="upper right", fontsize="x-small")
    return ax


def joint_section(summaries: Sequence[Summary]) -> Section | None:
    """Return the joint section, or None without both a stellar halo's fit and a satellite count."""
    fits = [(s.title, s.result) for s in summaries if isinstance(s.result, MdfFit)]
    haloes = [(title, fit) for title, fit in fits if _is_stellar_halo(title, fit)]
    censuses = [
        (s.title, s.result) for s in summaries if isinstance(s.result, Census | PopulationFit)
    ]
    if not haloes or not censuses:
        return None
    haloes.sort(key=lambda halo: (not halo[1].converged, halo[1].is_mock))
    shown = dict(haloes[: len(FIT_COLOURS)])
    census_title, census = censuses[0]

    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2)
        _draw(left, shown, census, cumulative=False)
        _draw(right, shown, census, cumulative=True)
        figure.legend(*right.get_legend_handles_labels(), loc="outside lower center", ncols=2)

    caption = (
        f"Destroyed dwarfs from {'; '.join(shown)}, and surviving ones from {census_title}: "
        "medians in each magnitude (left) and cumulative (right). Left of a dotted line, a galaxy "
        "gives the sample less than one star, so the counts there rest on the prior."
    )
    if len(shown) < len(haloes):
        caption += f" These are the first {len(shown)} of {len(haloes):,} fits to a halo."
    chart = Chart(caption, draw, (10.0, 4.6))
    return Section(charts={"luminosity-function": chart}, tables={"counts": _table(shown, census)})


def _is_stellar_halo(title: str, fit: MdfFit) -> bool:
    """Return whether a fit is to a stellar halo.

    The Magellanic Clouds are bright enough too, so the fit must also say "halo" in its title or its
    `stars`, or have nearly the M_V of the Milky Way's halo.
    """
    m_v, stars = fit.settings["m_v"], fit.settings["stars"] or {}  # None if it has `samples`
    said = "halo" in title.lower() or stars.get("halo") is not None
    return m_v <= FAINTEST_HALO and (said or abs(m_v - HALO_M_V) <= 0.25)


def _label(title: str, fit: MdfFit) -> str:
    kind = "Destroyed" if fit.settings["m_v"] <= FAINTEST_HALO else "Progenitors"
    return f"{kind}: {title}" if title else kind


def _whole_magnitudes(census: Survivors) -> np.ndarray:
    """Return the whole magnitudes from the count's faint limit to its brightest satellite."""
    limit = census.limit if isinstance(census, Census) else census.domain.faintest
    return np.arange(np.floor(limit), np.floor(census.observed("m_v").min()) - 1, -1)


def _draw(ax: Axes, fits: Mapping[str, MdfFit], census: Survivors, cumulative: bool) -> None:
    def curve(edges: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if cumulative:
            return edges, np.maximum(counts, ZERO)
        return edges[:-1] - 0.5, np.maximum(-np.diff(counts), ZERO)

    def bands(label: str, colour: str, edges: np.ndarray, draws: np.ndarray) -> None:
        short = label if len(label) <= LONGEST_LABEL else f"{label[:22]}…{label[-25:]}"
        intervals = (68, 98) if len(fits) <= 2 else (68,)
        x, counts = curve(edges, draws)
        plotting.median_with_bands(
            ax, x, counts, colour, plotting.literal(short), intervals, steps=not cumulative
        )

    for place, (title, fit) in enumerate(fits.items()):
        edges, colour = fit.posterior.bin_edges, FIT_COLOURS[place % len(FIT_COLOURS)]
        bands(_label(title, fit), colour, edges, fit.n_brighter_than(edges))
        if fit.one_star_m_v < edges.max():
            label = None if place else "One star from each galaxy"
            ax.axvline(fit.one_star_m_v, color=colour, ls=":", lw=1, label=label)
    m_v = _whole_magnitudes(census)
    if isinstance(census, Census):  # It may have millions of realizations.
        bands("Surviving", plotting.SURVIVING, m_v, census.thinned_curves.at(m_v).T)
    else:
        bands("Surviving", plotting.SURVIVING, m_v, census.n_brighter_than(m_v))
    used = curve(m_v, census.n_observed(m_v))
    ax.plot(*used, "o", ms=3, color=plotting.OBSERVED, label="Known satellites that were used")
    highest = ax.dataLim.ymax
    plotting.label_luminosity_function(ax)
    ax.set_ylim(top=2 * highest)
    if not cumulative:
        ax.set_ylabel("Galaxies in each magnitude")
    plotting.corner_label(ax, *stamps(*fits.values(), census))


def _table(fits: Mapping[str, MdfFit], census: Survivors) -> Table:
    """Tabulate the counts of the figure, with the same numbers as each result's own table."""
    limits = []
    for title, fit in fits.items():
        edges = fit.posterior.bin_edges
        limits.append((_label(title, fit), edges, percentiles(fit.n_brighter_than(edges)).T))
    m_v = _whole_magnitudes(census)
    if isinstance(census, Census):
        limits.append(("Surviving", m_v, census.curves.percentiles(m_v, (16, 50, 84))))
    else:
        limits.append(("Surviving", m_v, percentiles(census.n_brighter_than(m_v)).T))
    rows = [
        {"population": label, "m_v": edge + 0.0} | interval_columns(row)  # Never print "-0".
        for label, edges, counts in limits
        for edge, row in zip(edges, counts, strict=True)
    ]
    caption = f"{stamp_text(*fits.values(), census)}The number of galaxies brighter than M_V."
    table = captioned(rows, caption, ".1f", m_v=".0f")
    table["m_v"].unit = "mag"
    return table
