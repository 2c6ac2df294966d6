"""The figures of one fit."""

import numpy as np

from hpcmdf.core.counts import percentiles
from hpcmdf.core.work import unpack_json
from hpcmdf.hints import Axes
from hpcmdf.mdf.progenitors import BRIGHT_PROGENITORS
from hpcmdf.mdf.result import FitResult
from hpcmdf.plotting import (
    COLOURS,
    DESTROYED,
    MUTED,
    OBSERVED,
    axes_or_new,
    corner_label,
    label_luminosity_function,
    median_with_bands,
)

BANDS = (68, 98)
ZERO_COUNT_AT = 0.1
"""Where a count of zero is drawn on a logarithmic axis, as in the paper."""


def counts_band(
    ax: Axes, m_v: np.ndarray, draws: np.ndarray, colour: str = DESTROYED, label: str | None = None
) -> None:
    median_with_bands(ax, m_v, np.maximum(draws, ZERO_COUNT_AT), colour, label, BANDS)


def cumulative(fit: FitResult, ax: Axes | None = None) -> Axes:
    ax = axes_or_new(ax)
    m_v = fit.posterior.bin_edges[:-1]
    _posterior_over_prior(ax, fit, m_v, fit.posterior.cumulative(), fit.prior.cumulative())
    if fit.has_truth:
        _truth(ax, m_v, fit.true_n_brighter_than(m_v))
    ax.legend(loc="upper right")
    return ax


def differential(fit: FitResult, ax: Axes | None = None) -> Axes:
    ax = axes_or_new(ax)
    m_v = fit.posterior.centres
    _posterior_over_prior(ax, fit, m_v, fit.posterior.differential(), fit.prior.differential())
    if fit.has_truth:
        _truth(ax, m_v, -np.diff(fit.true_n_brighter_than(fit.posterior.bin_edges)))
    ax.set_ylabel("galaxies in each magnitude")
    ax.set_ylim(bottom=0.9 * ZERO_COUNT_AT)
    ax.legend(loc="upper right")
    return ax


def fitted_mdf(fit: FitResult, ax: Axes | None = None) -> Axes:
    """Draw the stars and the fitted MDF, on a log scale because faint galaxies are in the tail."""
    ax = axes_or_new(ax)
    edges, stars = fit.array("histogram_edges"), fit.array("histogram")
    feh, widths = (edges[:-1] + edges[1:]) / 2, np.diff(edges)
    median_with_bands(ax, feh, fit.array("histogram_model") / widths, DESTROYED, "galaxies", BANDS)
    if fit.model == "flexible":
        _components(ax, fit, feh, widths)
        departed = fit.array("histogram_departed") / widths
        ax.plot(feh, departed, color=OBSERVED, lw=0.7, label="with departures")
    seen = stars > 0
    variance = fit.array("histogram_variance") if "histogram_variance" in fit.data else stars
    density, error = (stars / widths)[seen], (np.sqrt(variance) / widths)[seen]
    ax.errorbar(feh[seen], density, error, fmt="o", ms=3, lw=1, color=OBSERVED, label="stars")
    ax.set(xlabel="[Fe/H]", ylabel="stars per dex", yscale="log")
    ax.set_ylim(density.min() / 4, density.max() * (20 if fit.model == "flexible" else 3))
    ax.legend(loc="upper left", ncols=2, fontsize="x-small")
    corner_label(ax, *fit.stamps())
    return ax


def _components(ax: Axes, fit: FitResult, feh: np.ndarray, widths: np.ndarray) -> None:
    """Draw the posterior mean of each part of the MDF that holds at least one star."""
    origins = unpack_json(fit.array("names"))["origins"]
    stars = dict(zip(origins, fit.array("histogram_origins"), strict=False))
    ranks = [f"progenitor_{rank + 1}" for rank in range(BRIGHT_PROGENITORS)]
    parts = {
        "brightest": stars[ranks[0]],
        "second brightest, if any": stars[ranks[1]],
        "all fainter": sum(stars[name] for name in (*ranks[2:], "fainter")),
        "contaminant": stars["contaminant"],
    }
    colours = [colour for colour in COLOURS if colour != DESTROYED]
    for (name, part), colour in zip(parts.items(), colours, strict=False):
        if part.sum() >= 1:
            ax.plot(feh, part / widths, color=colour, ls="--", lw=1, label=name)


def _posterior_over_prior(
    ax: Axes, fit: FitResult, m_v: np.ndarray, posterior: np.ndarray, prior: np.ndarray
) -> None:
    low, high = np.maximum(percentiles(prior, (16, 84)), ZERO_COUNT_AT)
    ax.fill_between(m_v, low, high, color=MUTED, alpha=0.2, lw=0, label="prior (68%)")
    counts_band(ax, m_v, posterior, label="posterior")
    ax.axvline(fit.settings["m_v"], ymax=0.7, color=MUTED, ls="--", lw=1, label="host")
    if fit.one_star_m_v < m_v.max():
        style: dict = {"fc": "none", "ec": MUTED, "hatch": "//", "lw": 0, "alpha": 0.35}
        ax.axvspan(fit.one_star_m_v, m_v.max(), label="under one star each", **style)
    ax.set_yscale("log")
    label_luminosity_function(ax)
    corner_label(ax, *fit.stamps())


def _truth(ax: Axes, m_v: np.ndarray, number: np.ndarray) -> None:
    ax.plot(m_v[number > 0], number[number > 0], "o", ms=4, color=OBSERVED, label="truth")
