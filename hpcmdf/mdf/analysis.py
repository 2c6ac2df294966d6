"""`kind: mdf`, as the engine sees it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from hpcmdf.core.work import (
    Analysis,
    Arrays,
    Context,
    Outline,
    Rounds,
    Step,
    Task,
    Unit,
    unpack_json,
)
from hpcmdf.mdf.datasets import DATASETS
from hpcmdf.mdf.fitting import DISK_BYTES, fit_rounds, fit_seconds, units_of_fit
from hpcmdf.mdf.mocks.generate import generate
from hpcmdf.mdf.result import MdfFit
from hpcmdf.mdf.settings import FitOptions, FitSettings, MdfSettings, MockStars
from hpcmdf.mdf.stars.prepare import prepare
from hpcmdf.mdf.stars.reading import read_stars
from hpcmdf.mdf.stars.sources import StarArrays, StarTable

TEMPLATE = """\
seed: 1
analyses:
  my-galaxy:
    kind: mdf
    stars:
      file: stars.csv          # relative to this file; `hpcmdf init mdf FILE` fills this block in
      feh: "[Fe/H]"            # the column of metallicities
      # feh_err: "e_[Fe/H]"    # the column of their errors
      # where: {member: 1}     # keep only these rows
      # max_err: 0.2           # keep only errors strictly below this
    m_v: -13.4                 # absolute magnitude of the system that the stars sample
    m_v_err: 0.1
    relation: dwarfs           # or destroyed, auriga, or your own five numbers
    shape: gaussian            # or leaky-box, extra-gas
    # window: [-4, -0.8]       # fit only this range of [Fe/H]
    # sweep: {shape: [gaussian, leaky-box, extra-gas]}   # compare them by evidence
"""
_UNREAD_STARS = 5000
"""A guess for the time left, until the table has been read."""


def _read(_: Context, source: StarTable | StarArrays, options: FitOptions) -> Arrays:
    return prepare(read_stars(source), options)


def _generate(
    context: Context, recipe: MockStars, model: FitSettings, options: FitOptions
) -> Arrays:
    mock = generate(recipe, model, context.rng)
    return {**prepare(mock.stars, options), "true_m_v": mock.m_v, "true_number": mock.number}


_READ = Step("mdf-stars", 1, _read)
_GENERATE = Step("mdf-mock", 1, _generate)


def _key_prefix(settings: MdfSettings) -> str:
    return f"mock-{settings.stars.mock}/" if isinstance(settings.stars, MockStars) else ""


def _making_seconds(settings: MdfSettings) -> float:
    if not isinstance(settings.stars, MockStars):
        return 0.0
    return 1e-7 * settings.stars.richest_of * (settings.stars.n_stars + 1e4)


def _stars_unit(settings: MdfSettings) -> Unit:
    source, key = settings.stars, f"{_key_prefix(settings)}stars"
    options = FitOptions(window=settings.window, convolve_errors=settings.convolve_errors)
    if isinstance(source, MockStars):
        arguments = source, settings.without_effort(), options
        return Unit(_GENERATE, key, arguments, seconds=_making_seconds(settings))
    files = tuple(source.files) if isinstance(source, StarTable) else ()
    return Unit(_READ, key, (source, options), files=files, seconds=0.3)


def _rounds(settings: MdfSettings) -> Rounds:
    return {"": (yield from fit_rounds(_key_prefix(settings), settings, _stars_unit(settings)))}


def _plan(settings: MdfSettings) -> list[Task]:
    source = settings.stars
    if isinstance(source, MockStars):
        n_stars = source.n_stars
    else:
        n_stars = len(source.feh) if isinstance(source, StarArrays) else _UNREAD_STARS
    seconds, units = fit_seconds(settings, n_stars), units_of_fit(settings)
    return [Task("fit", partial(_rounds, settings), seconds=seconds, units=units)]


def _outline(settings: MdfSettings, compute: Callable[[Unit], Arrays]) -> Outline:
    if isinstance(settings.stars, MockStars):
        n_stars = float(settings.stars.n_stars)
        lines = [f"{n_stars:,.0f} generated stars (a mock)"]
    else:
        prepared = compute(_stars_unit(settings))
        sample, n_stars = unpack_json(prepared["sample"]), float(prepared["n_effective"])
        lines = [f"{sample['rows']:,} rows in {sample['source']}"]
        lines += [f"{rows:,} dropped: {rule}" for rule, rows in sample["dropped"].items()]
        lines.append(f"{prepared['n_stars']:,} stars kept")
        if not np.isclose(n_stars, prepared["n_stars"]):
            lines.append(f"with their weights they count as {n_stars:,.0f}")
    faint, bright = settings.bin_edges[[0, -1]]
    lines.append(f"bins from M_V = {faint:g} to {bright:g}; {settings.sampler.replicas} replicas")
    if settings.method == "default" and (rounds := settings.sampler.max_rounds) > 1:
        most = (3**rounds - 1) // 2
        lines.append(f"if they disagree, as for a poor model, it may cost some {most} times more")
    return Outline(lines, fit_seconds(settings, n_stars) + _making_seconds(settings), DISK_BYTES)


ANALYSIS = Analysis(MdfSettings, _plan, _outline, MdfFit, DATASETS, TEMPLATE)
