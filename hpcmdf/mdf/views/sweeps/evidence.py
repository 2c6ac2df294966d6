"""Fits of the same stars and model under several shapes or relations, compared by evidence."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from hpcmdf.core.captions import captioned, stamp_text, stamps
from hpcmdf.core.counts import percentiles, with_interval
from hpcmdf.core.result import Chart, Section
from hpcmdf.hints import Axes
from hpcmdf.mdf.result import FitResult
from hpcmdf.mdf.views import cautions, plots
from hpcmdf.mdf.views.sweeps.grouping import MOST_FIGURES, SweptFit, grouped, is_among, label
from hpcmdf.plotting import (
    COLOURS,
    corner_label,
    label_luminosity_function,
    literal,
    median_with_bands,
)

MODEL_SETTINGS = ("shape", "relation", "intercept_err", "slope_err")
"""Fits that differ only in these settings are rivals, whose evidence can be compared."""

STRENGTHS = {5.0: "strongly", 2.5: "moderately", 1.0: "weakly"}
"""Jeffreys's scale: the least difference in ln Z that earns each word."""

Rivals = Mapping[str, FitResult]
"""Fits of one sample by their model's label, from the highest evidence down."""


def evidence_section(cases: Sequence[SweptFit]) -> Section:
    samples = {
        name: _ranked(group)
        for name, group in grouped(cases, MODEL_SETTINGS).items()
        if len(group) > 1 and _same_stars([fit for _, fit in group])
    }
    if not samples:
        return Section()
    table = captioned(
        [row for name, rivals in samples.items() for row in _rows(name, rivals)],
        f"{stamp_text(*(fit for _, fit in cases))}ln Z of each model, its difference from "
        "the best for the same stars, and N(<m_v) with its 16th and 84th percentiles.",
        predictive_p=".2g",
    )
    if list(samples) == [""]:
        table.remove_column("sample")
    findings, charts = [], {}
    for number, (name, rivals) in enumerate(list(samples.items())[:MOST_FIGURES], start=1):
        start = stamp_text(*rivals.values()) + (f"With {name}: " if name else "")
        findings.append(start + " ".join(filter(None, [_preference(rivals), _dependence(rivals)])))
        charts[f"models-{number}"] = Chart.of_axes(
            f"{start}Galaxies brighter than M_V under each model: medians and 16-84 bands.",
            partial(_draw, rivals),
        )
    return Section(findings, charts, {"evidence": table})


def _same_stars(fits: Sequence[FitResult]) -> bool:
    """Return whether the fits share one `model` and the same stars, as a comparison needs.

    A mock is generated with its fit's shape and relation, so sweeping those may change its stars.
    """
    first = fits[0].array("histogram")
    return all(
        f.model == fits[0].model and np.array_equal(f.array("histogram"), first) for f in fits
    )


def _ranked(group: Sequence[SweptFit]) -> Rivals:
    rivals = {}
    for values, fit in sorted(group, key=lambda case: -case[1].log_evidence):
        model = {name: value for name, value in values.items() if is_among(name, MODEL_SETTINGS)}
        rivals[label(model)] = fit
    return rivals


def _difference(fit: FitResult, best: FitResult) -> tuple[float, float]:
    error = 0.0 if fit is best else float(np.hypot(fit.log_evidence_err, best.log_evidence_err))
    return fit.log_evidence - best.log_evidence, error


def _rows(sample: str, rivals: Rivals) -> list[dict[str, Any]]:
    best = next(iter(rivals.values()))
    m_v = _most_telling_m_v(rivals)
    rows = []
    for model, fit in rivals.items():
        difference, error = _difference(fit, best)
        low, median, high = percentiles(fit.n_brighter_than(m_v))
        rows.append(
            {"sample": sample, "model": model}
            | {"log_evidence": fit.log_evidence, "log_evidence_err": fit.log_evidence_err}
            | {"difference": difference, "difference_err": error, "predictive_p": fit.predictive_p}
            | {"m_v": m_v, "p16": low, "median": median, "p84": high, "converged": fit.converged}
        )
    return rows


def _preference(rivals: Rivals) -> str:
    (first, best), (second, runner_up), *_ = rivals.items()
    difference, error = _difference(runner_up, best)
    by = f"ln Z differs by {-difference:.1f} ± {error:.1f}"
    strength = next(
        (word for least, word in STRENGTHS.items() if -difference - error >= least), None
    )
    if strength is None or -difference < 2 * error:
        text = f"The evidence does not tell {first} from {second}: {by}."
    else:
        text = f"The evidence {strength} prefers {first} to the next best, {second}: {by}."
    if cautions.poor_fit(best):
        text += " Even the best model does not describe the stars."
    return text


def _most_telling_m_v(rivals: Rivals) -> float:
    """Return the magnitude at which the models' 68% intervals lie furthest apart."""
    m_v = next(iter(rivals.values())).posterior.bin_edges[:-1] + 0.0  # Never print "-0".
    lows, _, highs = np.stack([percentiles(fit.n_brighter_than(m_v)) for fit in rivals.values()], 1)
    return float(m_v[np.argmax(lows.max(axis=0) / np.maximum(highs.min(axis=0), 1))])


def _dependence(rivals: Rivals) -> str | None:
    """Return a sentence that gives each model's count, if their 68% intervals do not overlap."""
    m_v = _most_telling_m_v(rivals)
    draws = {model: fit.n_brighter_than(m_v) for model, fit in rivals.items()}
    low, _, high = np.transpose([percentiles(counts) for counts in draws.values()])
    if low.max() <= high.min():
        return None
    answers = "; ".join(f"{with_interval(counts)} with {model}" for model, counts in draws.items())
    return f"The answer depends on the model: N(<{m_v:g}) is {answers}."


def _draw(rivals: Rivals, ax: Axes) -> None:
    for (model, fit), colour in zip(rivals.items(), cycle(COLOURS)):
        posterior = fit.posterior
        draws = np.maximum(posterior.cumulative(), plots.ZERO_COUNT_AT)
        median_with_bands(ax, posterior.bin_edges[:-1], draws, colour, literal(model), [68])
    label_luminosity_function(ax)
    ax.legend(loc="upper right")
    corner_label(ax, *stamps(*rivals.values()))
