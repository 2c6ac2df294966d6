"""What all figures share. Importing this module does not import matplotlib."""

import itertools
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import numpy as np

from hpcmdf.hints import Axes

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
SURVIVING, DESTROYED = COLOURS[:2]
OBSERVED = "#000000"
"""For data, and for the truth of a mock."""
MUTED = "#767676"
"""For guides, priors and what is left out."""

INCHES = (5.0, 3.75)

JOURNAL: dict[Any, Any] = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "mathtext.fontset": "stix",
    "font.size": 12,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.titley": 1.0,  # Otherwise matplotlib spends a sixth of its time on placing titles.
    "legend.fontsize": 10,
    "legend.frameon": False,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.top": True,
    "ytick.right": True,
    "pdf.fonttype": 42,  # Journals refuse matplotlib's default Type 3 fonts.
    "savefig.dpi": 300,
}


def journal_style() -> AbstractContextManager[None]:
    """A context in which figures are fit to print, whatever the user's matplotlibrc.

    Make the figure and save it inside `with journal_style():`.
    """
    from matplotlib import style

    return style.context(["default", JOURNAL])


def axes_or_new(ax: Axes | None) -> Axes:
    """The user's axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=INCHES, layout="constrained")[1]


def median_with_bands(
    ax: Axes,
    x: ArrayLike,
    draws: ArrayLike,
    colour: str,
    label: str | None = None,
    intervals: Sequence[float] = (68, 95),
    steps: bool = False,
) -> None:
    """Draw the median of many draws, with bands that the legend names.

    Parameters
    ----------
    ax
        Where to draw.
    x, draws
        The points of the x axis, and an array with a row of values for each draw.
    colour, label
        For the line and its bands. With no label they are left out of the legend.
    intervals
        The percentage of the draws that each band holds.
    steps
        Draw a histogram, with bins centred on `x`.
    """
    half_widths = np.asarray(intervals) / 2
    percents = [50, *(50 - half_widths), *(50 + half_widths)]
    median, *limits = np.percentile(np.asarray(draws), percents, axis=0)
    at = np.asarray(x)
    if steps and len(at) > 1:  # matplotlib draws only half of the two outer bins.
        at = np.concatenate([[1.5 * at[0] - 0.5 * at[1]], at, [1.5 * at[-1] - 0.5 * at[-2]]])
        median, *limits = np.pad([median, *limits], [(0, 0), (1, 1)], mode="edge")
    for low, high in zip(limits[: len(intervals)], limits[len(intervals) :], strict=True):
        ax.fill_between(at, low, high, step="mid" if steps else None, color=colour, alpha=0.2, lw=0)
    if label and len(intervals):
        label += f" ({', '.join(f'{percent:g}%' for percent in intervals)})"
    ax.plot(at, median, color=colour, label=label, drawstyle="steps-mid" if steps else "default")


def label_luminosity_function(ax: Axes) -> None:
    """Set up axes for cumulative counts against M_V: faint to the left, and from one galaxy up."""
    ax.set(xlabel=r"$M_V$", ylabel=r"$N\,(<M_V)$", yscale="log")
    ax.set_ylim(bottom=0.7)
    ax.xaxis.set_inverted(True)
    ax.locator_params(axis="x", integer=True, steps=[1, 2, 5, 10])
    ax.yaxis.set_major_formatter("{x:g}")


def corner_label(ax: Axes, *warnings: str) -> None:
    """Stamp warnings such as "mock" or "not converged" above the top right corner.

    There they cover no data, and stay on the figure wherever it is copied. Later calls add to them.
    """
    earlier = re.split(" · |\n", ax.get_title(loc="right"))
    texts = dict.fromkeys(text for text in [*earlier, *warnings] if text)
    stamp = "\n".join(" · ".join(line) for line in itertools.batched(texts, 3, strict=False))
    ax.set_title(stamp, loc="right", color=DESTROYED, fontsize="small", fontstyle="italic")


def literal(text: object) -> str:
    """A user's text, made safe for a label: matplotlib reads what is between two $ as maths."""
    return str(text).replace("$", r"\$")
