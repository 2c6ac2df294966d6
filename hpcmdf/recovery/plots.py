"""The figures of a recovery test: Figures 7 to 9 of Deason et al. (2023), and the relation."""

import math
from itertools import islice

import numpy as np

from hpcmdf.hints import Axes, Figure
from hpcmdf.mdf.relation import log_luminosity
from hpcmdf.mdf.views.plots import ZERO_COUNT_AT, counts_band
from hpcmdf.plotting import COLOURS, DESTROYED, MUTED, OBSERVED, SURVIVING, corner_label, literal
from hpcmdf.recovery.calibration import is_used
from hpcmdf.recovery.result import LEVELS, ScoredSuite

MOST_PANELS = 40
MARKERS = "osD^"


def _grid(panels: int) -> tuple[int, int]:
    columns = min(panels, 4)
    return math.ceil(panels / columns), columns


def grid_inches(panels: int) -> tuple[float, float]:
    rows, columns = _grid(panels)
    return max(5, 1 + 2.3 * columns), 1.2 + 1.7 * rows


def haloes(suite: ScoredSuite, figure: Figure) -> None:
    """Draw each halo's fitted and true counts in a panel of its own (Figure 7)."""
    shown = dict(islice(suite.fits.items(), MOST_PANELS))
    grid = figure.subplots(*_grid(len(shown)), sharex=True, sharey=True, squeeze=False)
    scores, true_early = suite.scores, suite.of_haloes("score_true_early")
    early = f"accreted over {suite.settings['late']:g} Gyr ago"
    for row, (ax, (name, fit)) in enumerate(zip(grid.flat, shown.items(), strict=False)):
        counts_band(ax, suite.m_v, fit.posterior.cumulative(), label="fit")
        for truth, shift, colour, label in (
            (scores.true[row], 0.0, OBSERVED, "all progenitors"),
            (true_early[row], 0.25, SURVIVING, early),
        ):
            m_v, number = suite.m_v[truth > 0] + shift, truth[truth > 0]
            ax.errorbar(m_v, number, np.sqrt(number), fmt="o", ms=2, lw=0.7, c=colour, label=label)
        ax.axvline(fit.settings["m_v"], color=MUTED, ls="--", lw=1)
        ax.set_title(literal(name), loc="left", fontsize="small")
        corner_label(ax, *fit.stamps())
    for ax in grid.flat[len(shown) :]:
        ax.set_axis_off()
    first = grid[0, 0]
    first.set(yscale="log", ylim=(0.5, 2 * max(scores.by_percent[84].max(), scores.true.max())))
    first.xaxis.set_inverted(True)
    figure.legend(*first.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.supxlabel("$M_V$")
    figure.supylabel(r"$N\,(<M_V)$")


def shares(suite: ScoredSuite, ax: Axes) -> Axes:
    """Draw each halo's share of bins whose truth is inside the intervals (Figure 8)."""
    places = np.arange(len(suite.fits))
    shifts = -0.15, 0, 0.15
    for level, colour, marker, shift in zip(LEVELS, COLOURS, MARKERS, shifts, strict=False):
        share = suite.scores.shares_inside(level)
        ax.plot(places + shift, share, marker, ms=4, color=colour, label=f"{level}%")
        ax.axhline(float(np.median(share)), color=colour, lw=1)
    if len(places) <= MOST_PANELS:
        names = [literal(name.removeprefix("halo_")) for name in suite.fits]
        ax.set_xticks(places, names, fontsize="x-small", rotation=90 * (max(map(len, names)) > 3))
    ax.set(xlabel="halo", ylabel="share of bins inside the interval", ylim=(-0.15, 1.05))
    ax.legend(loc="lower center", ncols=3)
    corner_label(ax, *suite.stamps())
    return ax


def ratios(suite: ScoredSuite, figure: Figure) -> None:
    """Draw the estimated against the true counts (Figure 9)."""
    from matplotlib.ticker import LogLocator

    left, right = figure.subplots(1, 2)
    scores = suite.scores
    scored = scores.true > 0
    any_scored = scored.any(axis=0)
    ratio = np.maximum(scores.ratios()[:, any_scored], ZERO_COUNT_AT)
    lowest, low, median, high, highest = np.nanpercentile(ratio, (1, 16, 50, 84, 99), axis=0)
    for band in ((lowest, highest), (low, high)):
        left.fill_between(suite.m_v[any_scored], *band, color=DESTROYED, alpha=0.2, lw=0)
    left.plot(suite.m_v[any_scored], median, color=DESTROYED)
    left.axhline(1, color=MUTED, ls="--", lw=1)
    left.set(xlabel="$M_V$", ylabel=r"estimated / true $N\,(<M_V)$", yscale="log")
    left.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    left.yaxis.set_minor_formatter("")
    left.yaxis.set_major_formatter("{x:g}")
    left.xaxis.set_inverted(True)

    low, high = np.maximum(scores.interval(68), ZERO_COUNT_AT)
    # Show a few magnitudes, from the fainter three quarters of those that have a true count.
    columns = np.unique(np.linspace(0, 0.75 * (any_scored.sum() - 1), len(MARKERS)).astype(int))
    for column, colour, marker in zip(columns, COLOURS, MARKERS, strict=False):
        at = scored[:, column], column
        true, estimate = scores.true[at], np.maximum(scores.by_percent[50][at], ZERO_COUNT_AT)
        errors = [estimate - low[at], high[at] - estimate]
        label = f"$M_V < {suite.m_v[column]:g}$"
        right.errorbar(
            true, estimate, errors, np.sqrt(true), marker, ms=3, lw=0.5, c=colour, label=label
        )
    ends = 0.5, 2 * scores.true.max()
    right.plot(ends, ends, color=MUTED, ls="--", lw=1)
    right.set(xlabel="true number", ylabel="estimated number")
    right.set(xscale="log", yscale="log", xlim=ends)
    right.legend(loc="upper left")
    for ax in (left, right):
        corner_label(ax, *suite.stamps())


def relation(suite: ScoredSuite, ax: Axes) -> None:
    """Draw the progenitors' mean [Fe/H] against M_V, under the relation that the fits used."""
    names = [f"progenitor_{name}" for name in ("m_v", "feh", "lookback", "particles")]
    fits = suite.fits.values()
    galaxies = {name: np.concatenate([fit.array(name) for fit in fits]) for name in names}
    m_v, feh = galaxies["progenitor_m_v"], galaxies["progenitor_feh"]
    used = is_used(galaxies, suite.m_v[0], suite.settings["late"])
    subsets = (used, MUTED, "accreted early"), (~used, SURVIVING, "late, or unresolved")
    for rows, colour, label in subsets:
        ax.plot(m_v[rows], feh[rows], ".", ms=3, color=colour, label=label, rasterized=True)
    ends = np.array([m_v.max(), m_v.min()])
    mean, scatter = suite.relation.mean_at(log_luminosity(ends)), suite.relation.scatter
    ax.plot(ends, mean, color=DESTROYED, label="relation")
    ax.fill_between(ends, mean - scatter, mean + scatter, color=DESTROYED, alpha=0.2, lw=0)
    ax.set(xlabel="$M_V$", ylabel="mean [Fe/H]")
    ax.xaxis.set_inverted(True)
    ax.legend(loc="upper left")
    corner_label(ax, *["mock"] * suite.is_mock)
