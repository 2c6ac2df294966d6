"""The figures of a census, which `views.Census` puts in the report.

Figures are numbered as in Newton et al. (2018).
"""

from typing import Any

import numpy as np

from hpcmdf import plotting
from hpcmdf.core.captions import finish_figure
from hpcmdf.core.counts import is_counted
from hpcmdf.hints import Axes, Table
from hpcmdf.plotting import COLOURS, MUTED, OBSERVED, SURVIVING, literal
from hpcmdf.satellites import paper
from hpcmdf.satellites.hosts.profile import RADII, Einasto
from hpcmdf.satellites.realizations.result import CensusCounts
from hpcmdf.satellites.views import Cases, styled

MOST_NAMED_HOSTS = 50


def luminosity_function(census: CensusCounts, ax: Axes) -> Axes:
    """Draw the total and the observed counts, as in Figure 8."""
    m_v, counts = census.plotted_counts()
    plotting.median_with_bands(ax, m_v, counts, SURVIVING, "Total")
    known = census.known_m_v
    steps = np.append(known[known < census.limit], census.limit)
    used = census.n_observed(steps)
    style: dict[str, Any] = {"color": OBSERVED, "lw": 1, "drawstyle": "steps-post"}
    if np.any((in_catalogue := is_counted(known, steps).sum(axis=0)) > used):
        ax.plot(steps, in_catalogue, ":", label="Observed: whole catalogue", **style)
    ax.plot(steps, used, "--", label="Observed: used", **style)
    plotting.label_luminosity_function(ax)
    ax.set_xlim(census.limit, m_v[0] - 1.2)
    ax.set_ylim(bottom=max(0.7, 0.7 * census.n_observed(m_v[:1] - 1.2)[0]))
    ax.set_ylim(top=1.3 * ax.get_ylim()[1])
    return finish_figure(ax, census, legend="upper right")


def by_host(census: CensusCounts, table: Table, ax: Axes) -> Axes:
    """Draw each host's own count, from the table that `Census.by_host` gives."""
    table = table[table.argsort("median")]
    places, median = np.arange(len(table)), table["median"]
    errors = [median - table["p16"], table["p84"] - median]
    ax.errorbar(
        median, places, xerr=errors, fmt="o", ms=3, lw=1, color=SURVIVING, label="Median and 68%"
    )
    ax.axvline(census.total[1], color=MUTED, ls="--", lw=1, label="Median of all hosts")
    if len(table) <= MOST_NAMED_HOSTS:
        size = "small" if len(table) < 15 else "xx-small"
        ax.set_yticks(places, [literal(name[-24:]) for name in table["host"]], fontsize=size)
    else:
        ax.set_ylabel("Hosts, in order of their counts")
    ax.set(xlabel=rf"$N\,(M_V < {census.limit:g})$", xlim=(0, None), ylim=(-0.7, len(table) - 0.3))
    return finish_figure(ax, census, legend="upper left")


def _profiles(census: CensusCounts) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Return radii, each host's density there, that of its Einasto fit, and R200.

    Densities are relative to the mean within R200, which is taken as 200 kpc if it is not known.
    """
    outer_radius = census.settings["outer_radius"]
    r200 = min(float(np.nan_to_num(np.mean(census.of_hosts("r200")), nan=200)), outer_radius)
    shown = slice(28, np.searchsorted(RADII, outer_radius), 4)  # From 5 kpc, every 0.1 dex.
    edges, within = RADII[shown], census.of_hosts("within")
    inside = np.array([np.interp(r200, RADII, row) for row in within])[:, np.newaxis]
    volumes = np.diff((edges / r200) ** 3)
    fitted = np.diff([fit.fraction_within(edges, r200) for fit in census.profiles()]) / volumes
    radii = np.sqrt(edges[1:] * edges[:-1])
    return radii, np.diff(within[:, shown]) / inside.clip(1) / volumes, fitted, r200


def density_profile(census: CensusCounts, ax: Axes) -> Axes:
    """Draw the tracers' density against radius, as in Figure 2."""
    radii, density, fitted, r200 = _profiles(census)
    ax.plot(radii, density[:MOST_NAMED_HOSTS].T, color=SURVIVING, lw=0.5, alpha=0.25)
    ax.plot(radii, density.mean(axis=0), color=SURVIVING, label="Tracers: each host, and the mean")
    ax.plot(radii, fitted.mean(axis=0), ":", color=OBSERVED, label="Mean of the Einasto fits")
    published = Einasto(paper.ALPHA, r200 / paper.CONCENTRATION)
    inside = np.geomspace(0.01, r200, 2000)
    mean = 3 * np.trapezoid(published.density(inside) * inside**2, inside) / r200**3
    ax.plot(radii, published.density(radii) / mean, "--", color=COLOURS[1], label="Newton et al.")
    return _finish_profile(ax, census)


def mean_profiles(cases: Cases, ax: Axes) -> Axes:
    """Draw the mean density of tracers in each case of a sweep."""
    for census, style in styled(cases):
        radii, density, _, _ = _profiles(census)
        ax.plot(radii, density.mean(axis=0), **style)
    return _finish_profile(ax, *(census for _, census in cases))


def _finish_profile(ax: Axes, *censuses: CensusCounts) -> Axes:
    ax.set(xscale="log", xlabel="Distance from the centre (kpc)")
    ax.set_yscale("log", nonpositive="mask")
    ax.set_ylabel(r"Tracer density, $n\,/\,\langle n \rangle$")
    ax.xaxis.set_major_formatter("{x:g}")
    return finish_figure(ax, *censuses, legend="lower left")


def radial_distribution(census: CensusCounts, ax: Axes) -> Axes:
    """Draw the satellites' and the tracers' cumulative distances, as in Figure 3.

    The bands show the scatter of samples of tracers that are as small as the sample of satellites.
    """
    outer = census.settings["outer_radius"]
    observed = census.corrected_distances
    radii, size = np.linspace(0, outer, 101), observed.effective_size
    fraction = census.tracer_fraction(radii)
    fraction /= fraction[-1]
    # Half a count of smoothing on each side takes the steps out of the bands.
    rng = np.random.default_rng(census.seed)
    samples = rng.binomial(size, fraction, (4000, len(radii))) + rng.uniform(-0.5, 0.5, (4000, 1))
    plotting.median_with_bands(ax, radii, np.clip(samples / size, 0, 1), SURVIVING, "Tracers")
    steps = [0, *observed.distance, outer], [0, *observed.fraction, 1]
    ax.step(*steps, "--", where="post", color=OBSERVED, label="Satellites used, corrected")
    ax.set(xlabel="Distance (kpc)", ylabel="Fraction within", xlim=(0, outer), ylim=(0, 1.02))
    return finish_figure(ax, census, legend="lower right")


def apparent_magnitudes(census: CensusCounts, ax: Axes) -> Axes:
    """Draw the counts against apparent magnitude, as in Figure 12."""
    apparent = np.linspace(10, 23, 66)
    m_v = census.observed("m_v")
    observed = m_v + 5 * np.log10(100 * census.observed("distance"))
    total = np.zeros(len(apparent))
    classes = {"Ultrafaint": paper.ULTRAFAINT, "Hyperfaint": paper.HYPERFAINT}
    for (name, (bright, faint)), colour in zip(classes.items(), COLOURS, strict=False):
        counts = census.n_by_apparent_magnitude(apparent, (bright, faint))
        plotting.median_with_bands(ax, apparent, counts, colour, name, intervals=[68])
        seen = np.sort(observed[(m_v > bright) & (m_v <= faint)])
        ax.plot(apparent, np.searchsorted(seen, apparent), "--", color=colour, lw=1)
        total += np.median(counts, axis=0)
    ax.plot(apparent, total, color=OBSERVED, lw=1, label="Both: median")
    ax.plot([], [], "--", color=MUTED, lw=1, label="Observed: used")
    for survey, limit in paper.APPARENT_LIMITS.items():
        ax.axvline(limit, color=MUTED, lw=0.5)
        place = ax.get_xaxis_transform()
        ax.text(limit, 0.03, survey, transform=place, rotation=90, ha="right", size="x-small")
    ax.set(xlabel="$m_V$", ylabel=r"$N\,(<m_V)$", yscale="log", xlim=(10, 23), ylim=(0.8, None))
    ax.yaxis.set_major_formatter("{x:g}")
    return finish_figure(ax, census, legend="upper left")


def enclosed_fractions(cases: Cases, ax: Axes) -> Axes:
    """Draw how the count grows with radius, by the hosts' Einasto fits, as in Figure 11."""
    for census, style in styled(cases):
        radii = np.linspace(0, max(400, census.settings["outer_radius"]), 101)
        fraction = np.mean([fit.fraction_within(radii, 300) for fit in census.profiles()], axis=0)
        if not cases[0][0]:  # Nothing was swept.
            style["label"] = "Mean of the hosts' Einasto fits"
        ax.plot(radii, fraction, **style)
    ax.set(xlabel="$r$ (kpc)", ylabel=r"$N\,(<r)\,/\,N\,(<300\ \mathrm{kpc})$")
    ax.margins(x=0)
    return finish_figure(ax, *(census for _, census in cases), legend="lower right")
