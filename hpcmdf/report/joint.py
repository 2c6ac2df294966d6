"""Destroyed and surviving dwarfs on one luminosity function: Figure 5 of Deason et al."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from astropy.table import Table

from hpcmdf import plotting
from hpcmdf.core.captions import captioned, stamp_text, stamps
from hpcmdf.core.counts import percentiles
from hpcmdf.core.result import Chart, Section
from hpcmdf.mdf.result import MdfFit
from hpcmdf.report.cases import Case
from hpcmdf.satellites.realizations.views.census import Census

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FIT_COLOURS = plotting.COLOURS[1:5]
LONGEST_LABEL = 48
ZERO = 1e-3
"""Stands for a count of zero, below the foot of a logarithmic axis."""


def plot_together(
    fits: MdfFit | Mapping[str, MdfFit], census: Census, ax: Axes | None = None
) -> Axes:
    """N(<M_V) of the destroyed dwarfs of a fit, or of several by name, and of the survivors."""
    named = fits if isinstance(fits, Mapping) else {"": fits}
    ax = plotting.axes_or_new(ax)
    _draw(ax, named, census, cumulative=True)
    ax.legend(loc="upper right")
    return ax


def joint_section(cases: Sequence[Case]) -> Section | None:
    """None unless the campaign has both a fit and a census."""
    fits = {case.title: case.result for case in cases if isinstance(case.result, MdfFit)}
    censuses = {case.title: case.result for case in cases if isinstance(case.result, Census)}
    if not fits or not censuses:
        return None
    shown = _likeliest_haloes(fits)
    census_title, census = next(iter(censuses.items()))

    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2)
        _draw(left, shown, census, cumulative=False)
        _draw(right, shown, census, cumulative=True)
        figure.legend(*right.get_legend_handles_labels(), loc="outside lower center", ncols=3)

    bands = " and ".join(f"{50 - width // 2}-{50 + width // 2}" for width in _intervals(shown))
    caption = (
        f"Destroyed dwarfs from {'; '.join(shown)}, and surviving ones from {census_title}: in "
        f"each magnitude (left) and cumulative (right), with {bands} percentile bands."
    )
    if len(shown) < len(fits):
        caption += f" Of {len(fits):,} fits, those of the brightest hosts are drawn."
    chart = Chart(caption, draw, (10.0, 4.4))
    return Section(charts={"luminosity-function": chart}, tables={"counts": _table(shown, census)})


def _likeliest_haloes(fits: Mapping[str, MdfFit]) -> dict[str, MdfFit]:
    """A campaign may hold dwarfs beside the halo. The halo is the brightest host."""
    brightest = min(fit.settings["m_v"] for fit in fits.values())
    titles = [title for title, fit in fits.items() if fit.settings["m_v"] < brightest + 0.5]
    titles.sort(key=lambda title: (not fits[title].converged, fits[title].is_mock))
    return {title: fits[title] for title in titles[: len(FIT_COLOURS)]}


def _intervals(fits: Mapping[str, MdfFit]) -> tuple[int, ...]:
    return (68, 98) if len(fits) <= 2 else (68,)


def _destroyed(fits: Mapping[str, MdfFit]) -> list[tuple[str, np.ndarray, np.ndarray]]:
    """Each fit's label, whole magnitudes from faint to bright, and draws of N(<M_V) at those."""
    populations = []
    for title, fit in fits.items():
        edges = fit.posterior.bin_edges
        label = f"Destroyed: {title}" if title else "Destroyed"
        populations.append((label, edges, fit.n_brighter_than(edges)))
    return populations


def _whole_magnitudes(census: Census) -> np.ndarray:
    return np.arange(np.floor(census.limit), np.floor(census.observed("m_v").min()) - 1, -1)


def _draw(ax: Axes, fits: Mapping[str, MdfFit], census: Census, cumulative: bool) -> None:
    def curve(edges: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if cumulative:
            return edges, np.maximum(counts, ZERO)
        return edges[:-1] - 0.5, np.maximum(-np.diff(counts), ZERO)

    m_v = _whole_magnitudes(census)
    populations = [*_destroyed(fits), ("Surviving", m_v, census.sample.at(m_v).T)]
    colours = [*np.resize(FIT_COLOURS, len(fits)), plotting.SURVIVING]
    for (label, edges, draws), colour in zip(populations, colours, strict=True):
        short = label if len(label) <= LONGEST_LABEL else f"{label[:22]}…{label[-25:]}"
        label, intervals = plotting.literal(short), _intervals(fits)
        plotting.median_with_bands(
            ax, *curve(edges, draws), colour, label, intervals, steps=not cumulative
        )
    observed = curve(m_v, census.n_observed(m_v))
    ax.plot(*observed, "o", ms=3, color=plotting.OBSERVED, label="Surviving, observed")
    highest = ax.dataLim.ymax
    plotting.label_luminosity_function(ax)
    ax.set_ylim(top=2 * highest)
    if not cumulative:
        ax.set_ylabel("Galaxies in each magnitude")
    plotting.corner_label(ax, *stamps(*fits.values(), census))


def _table(fits: Mapping[str, MdfFit], census: Census) -> Table:
    """The same numbers as in each result's own table."""
    m_v = _whole_magnitudes(census)
    limits = [(label, edges, percentiles(draws).T) for label, edges, draws in _destroyed(fits)]
    limits.append(("Surviving", m_v, census.curves.percentiles(m_v, (16, 50, 84))))
    rows = [
        (label, edge + 0.0, *row)
        for label, edges, counts in limits
        for edge, row in zip(edges, counts, strict=True)
    ]
    table = Table(rows=rows, names=("population", "m_v", "p16", "median", "p84"))
    table["m_v"].unit = "mag"
    caption = "Percentiles of the number of galaxies brighter than m_v."
    return captioned(table, stamp_text(*fits.values(), census) + caption, ".1f", m_v=".0f")
