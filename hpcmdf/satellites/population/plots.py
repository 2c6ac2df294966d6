"""The figures of a population fit, which `views.PopulationFit` offers and puts in the report."""

from typing import Any

import numpy as np

from hpcmdf import plotting
from hpcmdf.core.captions import finish_figure
from hpcmdf.core.counts import percentiles
from hpcmdf.hints import Axes
from hpcmdf.satellites.population.model import midpoints
from hpcmdf.satellites.population.predictive import SKIES
from hpcmdf.satellites.population.result import PopulationPosterior

PUBLISHED = {
    "Tan et al. (2025)": ((218, 265, 344), "s"),
    "Nadler et al. (2020)": ((170, 220, 270), "^"),
    "Newton et al. (2018)": ((97, 124, 164), "o"),
}
"""The published counts at M_V = 0 within 300 kpc, with their 68% intervals and markers."""

_PREDICTED = plotting.COLOURS[2]
_OBSERVED: dict[str, Any] = {"color": plotting.OBSERVED, "label": "Observed detections"}
_SIZE_LABEL = "Half-light radius (pc)"
_AXIS_LABELS = {
    "m_v": ("$M_V$", r"$\mathrm{d}N\,/\,\mathrm{d}M_V$"),
    "radius": ("Galactocentric radius (kpc)", r"$\mathrm{d}N\,/\,\mathrm{d}\log_{10} r$"),
    "size": (_SIZE_LABEL, r"$\mathrm{d}N\,/\,\mathrm{d}\log_{10} r_{1/2}$"),
}


def luminosity_function(fit: PopulationPosterior, ax: Axes) -> Axes:
    """Draw N(<M_V) for all the satellites and for the sample, beside the published counts."""
    (m_v, counts), domain = fit.plotted_counts(), fit.domain
    plotting.median_with_bands(ax, m_v, counts, plotting.SURVIVING, "All satellites")
    ax.plot(m_v, fit.n_observed(m_v), color=plotting.OBSERVED, lw=1, label="The fitted sample")
    if domain.outer_radius == 300 and domain.faintest >= 0:
        # The points are set apart in M_V so that their error bars do not overlap.
        colours = plotting.COLOURS[1], plotting.COLOURS[3], plotting.MUTED
        for shift, colour, name in zip((0, 0.35, 0.17), colours, PUBLISHED, strict=True):
            (low, median, high), marker = PUBLISHED[name]
            errors = [[median - low], [high - median]]
            ax.errorbar(shift, median, errors, fmt=marker, ms=4, lw=1, color=colour, label=name)
    plotting.label_luminosity_function(ax)
    ax.set_xlim(domain.faintest + 0.8, m_v[0])
    return finish_figure(ax, fit, legend="upper right")


def distribution(fit: PopulationPosterior, quantity: str, ax: Axes) -> Axes:
    """Draw all the satellites in bins, with the detections that are predicted and observed."""
    domain = fit.domain
    if quantity == "m_v":
        bins = max(5, round((domain.faintest - domain.brightest) / 2))
        edges = np.linspace(domain.brightest, domain.faintest, bins + 1)
        x, widths = midpoints(edges), np.diff(edges)
    else:
        radii, sizes = (domain.inner_radius, domain.outer_radius), (domain.smallest, domain.largest)
        edges = np.geomspace(*(radii if quantity == "radius" else sizes), 9)
        x, widths = np.sqrt(edges[1:] * edges[:-1]), np.diff(np.log10(edges))
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
    everything = fit.expected_in_bins(quantity, edges) / widths
    plotting.median_with_bands(ax, x, everything, plotting.SURVIVING, "All satellites")

    skies, values = fit.array("predicted_sky"), fit.array(f"predicted_{quantity}")
    predicted = np.histogram2d(skies, values, [np.arange(SKIES + 1), edges])[0] / widths
    low, high = percentiles(predicted, (16, 84))
    label = "Predicted detections (mean, 68%)"
    ax.stairs(high, edges, baseline=low, fill=True, color=_PREDICTED, alpha=0.25, lw=0, label=label)
    ax.stairs(predicted.mean(axis=0), edges, baseline=None, color=_PREDICTED)
    values, weights = fit.observed(quantity), fit.observed("measured")[:, 0]
    known = np.isfinite(values)
    observed = np.histogram(values[known], edges, weights=weights[known])[0] / widths
    any_seen = observed > 0
    ax.plot(x[any_seen], observed[any_seen], "o", ms=4, **_OBSERVED)

    xlabel, ylabel = _AXIS_LABELS[quantity]
    ax.set(xlabel=xlabel, ylabel=ylabel, yscale="log", xlim=edges[[0, -1]])
    bottom, top = 0.3 / widths[0], np.percentile(everything, 97.5, axis=0).max()
    # The profile rises where the legend stands, so it needs room above.
    ax.set_ylim(bottom, top * (top / bottom) ** (0.3 if quantity == "radius" else 0.1))
    ax.yaxis.set_major_formatter("{x:g}")
    if quantity == "m_v":
        ax.xaxis.set_inverted(True)
        ax.locator_params(axis="x", integer=True, steps=[1, 2, 5, 10])
    return finish_figure(ax, fit, legend="upper left" if quantity == "radius" else "upper right")


def size_relation(fit: PopulationPosterior, ax: Axes) -> Axes:
    """Draw size against M_V: the fitted line, and the predicted and observed detections."""
    (m_v, _), domain = fit.plotted_counts(), fit.domain
    line = 10 ** fit.shape.mean_log_size(m_v)
    plotting.median_with_bands(ax, m_v, line, plotting.SURVIVING, "Fitted line")
    scatter = 10 ** (np.array([1, -1]) * np.median(fit.shape.size_scatter))
    limits = np.outer(np.median(line, axis=0), scatter)
    upper, _ = ax.plot(m_v, limits, "--", color=plotting.SURVIVING, lw=1)
    upper.set_label(r"Scatter ($1\sigma$)")
    shown = slice(1500)
    predicted = (fit.data[f"predicted_{name}"][shown] for name in ("m_v", "size"))
    style: dict[str, Any] = {"ms": 2, "mew": 0, "alpha": 0.5, "color": _PREDICTED, "zorder": 0}
    ax.plot(*predicted, "o", label="Predicted detections", **style)
    observed = fit.observed("m_v"), fit.observed("size")
    ax.plot(*observed, "o", ms=3, **_OBSERVED)
    ax.set(xlabel="$M_V$", ylabel=_SIZE_LABEL, yscale="log")
    ax.set(xlim=(domain.faintest + 0.3, m_v[0]), ylim=(domain.smallest / 1.1, domain.largest))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.locator_params(axis="x", integer=True, steps=[1, 2, 5, 10])
    return finish_figure(ax, fit, legend="lower right")
