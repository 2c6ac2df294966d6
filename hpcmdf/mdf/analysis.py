"""`kind: mdf`, as the engine sees it."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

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
from hpcmdf.errors import InputError
from hpcmdf.mdf.datasets import DATASETS
from hpcmdf.mdf.fitting import DISK_BYTES, fit_rounds, fit_seconds, units_of_fit
from hpcmdf.mdf.flexible.histograms import sum_histograms
from hpcmdf.mdf.flexible.rounds import Samples
from hpcmdf.mdf.flexible.settings import SampleOptions
from hpcmdf.mdf.mocks.generate import generate
from hpcmdf.mdf.settings import FitOptions, FitSettings, MdfSettings, MockStars
from hpcmdf.mdf.stars.prepare import prepare
from hpcmdf.mdf.stars.reading import read_stars
from hpcmdf.mdf.stars.sources import StarArrays, StarTable
from hpcmdf.mdf.views.fit import MdfFit

if TYPE_CHECKING:
    from hpcmdf.mdf.flexible.model import FlexibleModel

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
      # membership: p_member   # the column of each star's chance of being a member
      # groups: clump          # the column of each star's label, such as its orbit's clump
      # max_err: 0.2           # keep only errors strictly below this
    m_v: -13.4                 # absolute magnitude of the system that the stars sample
    m_v_err: 0.1
    # halo_chance: 0           # 0 if the stars are of one galaxy, and 1 if of a stellar halo
    relation: dwarfs           # or destroyed, auriga, or your own numbers
    # model: deason            # the paper's Gaussians, in place of the flexible model
    # window: [-4, -0.8]       # fit only this range of [Fe/H]
    # sweep: {relation: [dwarfs, destroyed]}   # compare them by evidence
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


_READ = Step("mdf-stars", 3, _read)
_GENERATE = Step("mdf-mock", 4, _generate)


def _key_prefix(settings: MdfSettings) -> str:
    return f"mock-{settings.stars.mock}/" if isinstance(settings.stars, MockStars) else ""


def _making_seconds(settings: MdfSettings) -> float:
    if not isinstance(settings.stars, MockStars):
        return 0.0
    return 1e-7 * settings.stars.richest_of * (settings.stars.n_stars + 1e4)


def _samples(settings: MdfSettings) -> Samples:
    sources: dict[str, tuple[StarTable | StarArrays | MockStars, SampleOptions]]
    if settings.stars is not None:
        sources = {"stars": (settings.stars, SampleOptions(window=settings.window))}
    else:
        sources = {
            name: (sample.stars, sample.options(settings.window))
            for name, sample in settings.samples.items()
        }
    return {
        name: (_stars_unit(settings, name, source, options), options)
        for name, (source, options) in sources.items()
    }


def _stars_unit(
    settings: MdfSettings, name: str, source: StarTable | StarArrays | MockStars, own: SampleOptions
) -> Unit:
    key = f"{_key_prefix(settings)}{name}"
    options = FitOptions(
        model=settings.model, window=own.window, convolve_errors=settings.convolve_errors
    )
    if isinstance(source, MockStars):
        arguments = source, settings.without_effort(), options
        return Unit(_GENERATE, key, arguments, seconds=_making_seconds(settings))
    files = tuple(source.files) if isinstance(source, StarTable) else ()
    return Unit(_READ, key, (source, options), files=files, seconds=0.1)


def _rounds(settings: MdfSettings) -> Rounds:
    return {"": (yield from fit_rounds(_key_prefix(settings), settings, _samples(settings)))}


def _plan(settings: MdfSettings) -> list[Task]:
    source = settings.stars
    if isinstance(source, MockStars):
        n_stars = source.n_stars
    else:
        n_stars = len(source.feh) if isinstance(source, StarArrays) else _UNREAD_STARS
    seconds, units = fit_seconds(settings, n_stars), units_of_fit(settings)
    return [Task("fit", partial(_rounds, settings), seconds=seconds, units=units)]


def _outline(settings: MdfSettings, compute: Callable[[Unit], Arrays]) -> Outline:
    lines, n_stars, n_groups = [], 0.0, 1
    if isinstance(settings.stars, MockStars):
        n_stars = settings.stars.n_stars
        lines.append(f"{n_stars:,} generated stars (a mock)")
    else:
        units, options = zip(*_samples(settings).values(), strict=True)
        samples = [compute(unit) for unit in units]
        for prepared in samples:
            lines += _lines_on_sample(prepared)
            n_stars += float(prepared["n_effective"])
        n_groups = len(unpack_json(sum_histograms(samples, options, settings)["group_names"]))
        lines += [f"{n_groups} groups"] * (n_groups > 1)
    faint, bright = settings.bin_edges[[0, -1]]
    lines.append(
        f"model: {settings.model}, from M_V = {faint:g} to {bright:g}; "
        f"{settings.sampler.replicas} replicas"
    )
    if settings.method == "default" and (rounds := settings.sampler.max_rounds) > 1:
        most = (3**rounds - 1) // 2
        lines.append(f"if they disagree, as for a poor model, it may cost some {most} times more")
    seconds = fit_seconds(settings, n_stars, n_groups) + _making_seconds(settings)
    return Outline(lines, seconds, DISK_BYTES)


def _lines_on_sample(prepared: Arrays) -> list[str]:
    sample, n_effective = unpack_json(prepared["sample"]), float(prepared["n_effective"])
    lines = [f"{sample['rows']:,} rows in {sample['source']}"]
    lines += [f"{rows:,} dropped: {reason}" for reason, rows in sample["dropped"].items()]
    lines.append(f"{prepared['n_stars']:,} stars kept")
    if not np.isclose(n_effective, prepared["n_stars"]):
        lines.append(f"with their weights they count as {n_effective:,.0f}")
    return lines + sample["cautions"]


def flexible_model(settings: MdfSettings, compute: Callable[[Unit], Arrays]) -> FlexibleModel:
    """The model that a fit with these settings samples, with its stars."""
    from hpcmdf.mdf.flexible.model import FlexibleModel

    if settings.model != "flexible":
        raise InputError("Only `model: flexible` is an object for other samplers. Remove `model`.")
    units, options = zip(*_samples(settings).values(), strict=True)
    histograms = sum_histograms([compute(unit) for unit in units], options, settings)
    return FlexibleModel(settings.without_effort(), histograms)


ANALYSIS = Analysis(MdfSettings, _plan, _outline, MdfFit, DATASETS, TEMPLATE)
