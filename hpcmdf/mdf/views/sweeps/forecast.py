"""Forecasts from mocks: how faint a galaxy N stars reveal, and how many detect a population.

A "toy" is a list of galaxies that the user chose, from which mock stars are drawn. Its "population"
is its faintest galaxies, which all have one M_V.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np

from hpcmdf.core.captions import captioned, stamps
from hpcmdf.core.counts import percentiles
from hpcmdf.core.result import Chart, Section
from hpcmdf.hints import Figure
from hpcmdf.mdf.result import FitResult
from hpcmdf.mdf.views import plots
from hpcmdf.mdf.views.sweeps.grouping import MOST_FIGURES, SweptFit, grouped
from hpcmdf.plotting import MUTED, OBSERVED, corner_label

NEAR = 1.5
"""A population's galaxies are looked for within this many magnitudes of its M_V."""
COUNTED_WITHIN = 3
"""A population is counted if the 68% interval of its number is within this factor of the truth."""
ENOUGH = 0.8
"""The share of mocks in which a population must be found, for a sample to be large enough."""

CAPTIONS = {
    "reach": "Toy mocks of one galaxy. The reach is the faintest M_V down to which the median "
    "count is still 1: its median over the mocks, and its extremes. A galaxy at one_star_m_v "
    "gives one star to the sample.",
    "detection": "Toy mocks with a faint population, which gives its_stars to the sample. It is "
    "detected if the 90% interval of the faint light lies above that of the same toy without it, "
    "and counted if the 68% interval of its number is within a factor of 3 of the truth. "
    "Both are shares of the mocks.",
}

Galaxies = tuple[tuple[float, int], ...]
"""A toy's pairs of M_V and number of galaxies, from bright to faint."""
BySize = Mapping[int, Sequence[FitResult]]
"""Fits of mocks, by their number of stars."""


@dataclass(frozen=True)
class Toy:
    """A toy's galaxies, and the fits of its mocks."""

    galaxies: Galaxies
    fits: BySize
    controls: BySize
    """Mocks of the same toy without its faintest population, if the sweep has them."""

    @property
    def is_lone(self) -> bool:
        """Whether the toy is a single galaxy."""
        return sum(number for _, number in self.galaxies) == 1

    @property
    def name(self) -> str:
        return " + ".join(f"{number} at M_V = {m_v:g}" for m_v, number in self.galaxies)


def is_toy(mock: FitResult) -> bool:
    """Return whether a mock's galaxies were listed by the user, and not drawn from the prior."""
    return bool(mock.settings["stars"].get("galaxies"))


def reach(fit: FitResult) -> float:
    """Return the faintest M_V down to which the median count is at most 1, as Deason et al. do."""
    posterior = fit.posterior
    alone = percentiles(posterior.cumulative(), 50) <= 1
    return float(posterior.bin_edges[:-1][alone].max(initial=posterior.bin_edges[-1]))


def detects(fit: FitResult, m_v: float, controls: Sequence[FitResult]) -> bool:
    """Return whether a fit finds more faint light than the controls, which lack the population.

    Its 90% interval must lie wholly above theirs. The prior almost always has some faint galaxies,
    so a count above zero would prove nothing.
    """
    without = np.concatenate([control.posterior.luminosity(m_v - NEAR) for control in controls])
    return bool(percentiles(fit.posterior.luminosity(m_v - NEAR), 5) > percentiles(without, 95))


def counts_well(fit: FitResult, m_v: float) -> bool:
    """Return whether the 68% interval of the number near `m_v` is close enough to the truth."""
    ends = [m_v - NEAR, m_v + NEAR]
    truth = np.diff(fit.true_n_brighter_than(ends))[0]
    low, _, high = percentiles(np.diff(fit.posterior.n_brighter_than(ends))[:, 0])
    return bool(truth / COUNTED_WITHIN <= low and high <= truth * COUNTED_WITHIN)


def forecast_section(cases: Sequence[SweptFit]) -> Section:
    if not any(name in values for values, _ in cases for name in ("stars.mock", "stars.n_stars")):
        return Section()
    findings, charts = [], {}
    rows: dict[str, list[dict[str, Any]]] = {"reach": [], "detection": []}
    across = ["stars.mock", "stars.n_stars", "stars.galaxies"]
    for number, (shared, group) in enumerate(grouped(cases, across).items(), start=1):
        toys = _toys([fit for _, fit in group])
        for toy in toys:
            name = f"{toy.name} ({shared})" if shared else toy.name
            found = [_row(name, toy, size) for size in toy.fits]
            rows["reach" if toy.is_lone else "detection"] += found
            findings.append(_reach_finding(found) if toy.is_lone else _detection_finding(found))
        if number > MOST_FIGURES:
            continue
        charts[f"forecast-{number}"] = Chart(
            f"Galaxies in each magnitude, as in Figures 10 and 11 of Deason et al. {shared} "
            "Each row is a toy, and each panel pools its mocks' posteriors: the median, and the "
            "16-84 and 1-99 bands. Points are the truth, and the dotted line is the reach.",
            partial(_draw, toys[:MOST_FIGURES]),
            inches=(1 + 2.2 * len(_sizes(toys)), 0.8 + 2.2 * len(toys[:MOST_FIGURES])),
        )
    tables = {name: captioned(found, CAPTIONS[name]) for name, found in rows.items() if found}
    return Section(findings, charts, tables)


def _toys(fits: Sequence[FitResult]) -> list[Toy]:
    toys: dict[Galaxies, dict[int, list[FitResult]]] = {}
    for fit in sorted(fits, key=_size):
        numbers: Counter[float] = Counter()
        for m_v, number in zip(fit.array("true_m_v"), fit.array("true_number"), strict=True):
            numbers[float(m_v)] += int(number)
        toys.setdefault(tuple(sorted(numbers.items())), {}).setdefault(_size(fit), []).append(fit)
    return [Toy(galaxies, toys[galaxies], toys.get(galaxies[:-1], {})) for galaxies in toys]


def _size(fit: FitResult) -> int:
    return fit.settings["stars"]["n_stars"]


def _sizes(toys: Sequence[Toy]) -> list[int]:
    return sorted({size for toy in toys for size in toy.fits})


def _row(name: str, toy: Toy, size: int) -> dict[str, Any]:
    fits = toy.fits[size]
    m_v = toy.galaxies[-1][0]
    row: dict[str, Any] = {"galaxies": name, "n_stars": size, "mocks": len(fits)}
    if toy.is_lone:
        low, median, high = percentiles([reach(fit) for fit in fits], (0, 50, 100))
        row |= {"reach": median, "brightest": low, "faintest": high}
        row["one_star_m_v"] = fits[0].one_star_m_v
    else:
        light = [number * 10 ** (-0.4 * magnitude) for magnitude, number in toy.galaxies]
        controls = toy.controls.get(size)
        row["its_stars"] = size * light[-1] / sum(light)
        row["detected"] = np.mean([detects(f, m_v, controls) for f in fits]) if controls else np.nan
        row["counted"] = np.mean([counts_well(fit, m_v) for fit in fits])
    return row | {"converged": np.mean([fit.converged for fit in fits])}


def _opening(rows: Sequence[Mapping[str, Any]]) -> str:
    unsure = "" if all(row["converged"] == 1 for row in rows) else " (some not converged)"
    return f"In mocks of {rows[0]['galaxies']}{unsure}"


def _reach_finding(rows: Sequence[Mapping[str, Any]]) -> str:
    reaches = ", ".join(f"{row['reach']:g} with {row['n_stars']:,} stars" for row in rows)
    if any(row["reach"] > row["one_star_m_v"] + NEAR for row in rows):
        return (
            f"{_opening(rows)}, the median count stays at 1 down to M_V = {reaches}. That is the "
            "prior's doing: such faint galaxies give too few stars to be seen."
        )
    return f"{_opening(rows)}, the fit probes down to M_V = {reaches}."


def _detection_finding(rows: Sequence[Mapping[str, Any]]) -> str:
    def needed(test: str) -> str:
        if all(np.isnan(row[test]) for row in rows):
            return f"cannot be called {test} without mocks of the same toy that lack it"
        enough = list(takewhile(lambda row: row[test] >= ENOUGH, reversed(rows)))
        if not enough:
            return f"is not {test} with {rows[-1]['n_stars']:,} stars"
        return f"is {test} from {enough[-1]['n_stars']:,} stars up"

    return (
        f"{_opening(rows)}, the faintest population {needed('detected')}, and {needed('counted')} "
        f"(in {ENOUGH:.0%} of mocks or more)."
    )


def _draw(toys: Sequence[Toy], figure: Figure) -> None:
    sizes = _sizes(toys)
    grid = figure.subplots(len(toys), len(sizes), sharex=True, sharey=True, squeeze=False)
    for toy, axes in zip(toys, grid, strict=True):
        for size, fits in toy.fits.items():
            ax = axes[sizes.index(size)]
            pooled = np.concatenate([fit.posterior.differential() for fit in fits])
            plots.counts_band(ax, fits[0].posterior.centres, pooled)
            ax.plot(*np.transpose(toy.galaxies), "o", ms=4, color=OBSERVED)
            if toy.is_lone:
                ax.axvline(percentiles([reach(fit) for fit in fits], 50), color=MUTED, ls=":")
            ax.text(0.95, 0.95, f"{size:,} stars", ha="right", va="top", transform=ax.transAxes)
            corner_label(ax, *stamps(*fits))
    grid[0, 0].set(yscale="log", ylim=(0.9 * plots.ZERO_COUNT_AT, 2e4))
    grid[0, 0].xaxis.set_inverted(True)
    figure.supxlabel("$M_V$")
    figure.supylabel("galaxies in each magnitude")
