"""`kind: recovery`: read each halo, calibrate the relation, fit each halo, and score it."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from hpcmdf.errors import InputError
from hpcmdf.mdf.cost import fit_seconds
from hpcmdf.mdf.fitting import fit_rounds
from hpcmdf.mdf.progenitors import Progenitors
from hpcmdf.mdf.settings import FitSettings
from hpcmdf.recovery import calibration
from hpcmdf.recovery.datasets import DATASETS
from hpcmdf.recovery.result import Recovery
from hpcmdf.recovery.scores import score
from hpcmdf.recovery.settings import RecoverySettings
from hpcmdf.recovery.sources import HaloSource, Selection
from hpcmdf.work import (
    Analysis,
    Arrays,
    Context,
    Outline,
    Output,
    Rounds,
    Step,
    Task,
    Unit,
    pack_json,
)

TYPICAL_STARS = 200_000
"""Assumed of a halo that has not been read yet."""
SECONDS_PER_BYTE = 2e-9
SECONDS_PER_MOCK_STAR = 2e-6


def _read(context: Context, source: HaloSource, selection: Selection) -> Arrays:
    halo = source.read(selection)
    summary = {"halo_m_v": np.array([halo.m_v]), "halo_stars": np.array([len(halo.stars.feh)])}
    return halo.progenitors | summary


def _calibrate(context: Context, faintest: float, late: float) -> Arrays:
    return calibration.calibrate(context.inputs, faintest, late)


def _observe(
    context: Context,
    source: HaloSource,
    selection: Selection,
    feh_err: float | None,
    fit: FitSettings,
) -> Arrays:
    """Reads the halo a second time, which is cheaper than to store and send its particles."""
    from hpcmdf.mdf.prepare import prepare

    stars = source.read(selection).stars
    if feh_err:
        errors = np.full(len(stars.feh), feh_err)
        stars = replace(stars, feh=context.rng.normal(stars.feh, errors), feh_err=errors)
    return prepare(stars, fit)


def _score(context: Context, fit: FitSettings, late: float) -> Arrays:
    arrays = ChainMap(*map(dict, context.inputs))
    posterior = Progenitors(arrays["bin_edges"], arrays["counts"], arrays["main_m_v"])
    return {
        **score(posterior, arrays, late),
        "fit_settings": pack_json(fit.model_dump(mode="json")),
    }


READ = Step("recovery.read", 1, _read)
CALIBRATE = Step("recovery.calibrate", 1, _calibrate)
OBSERVE = Step("recovery.observe", 1, _observe)
SCORE = Step("recovery.score", 1, _score)


def _read_unit(settings: RecoverySettings, source: HaloSource) -> Unit:
    if settings.mocks:
        seconds = SECONDS_PER_MOCK_STAR * settings.mocks.particles * (2 + settings.mocks.in_situ)
    else:
        seconds = SECONDS_PER_BYTE * sum(path.stat().st_size for path in source.files)
    arguments = source, settings.selection
    return Unit(READ, f"{source.name}/read", arguments, files=source.files, seconds=seconds)


def _read_rounds(name: str, unit: Unit) -> Rounds:
    yield [unit]
    return {name: [unit]}


def _calibrate_rounds(settings: RecoverySettings, reads: Sequence[Unit], *_: Output) -> Rounds:
    unit = Unit(CALIBRATE, "calibrate", (max(settings.bins), settings.late), tuple(reads))
    yield [unit]
    return {"": [unit]}


def _fit_of(settings: RecoverySettings, name: str, halo: Arrays, found: Arrays) -> FitSettings:
    relation = settings.relation or calibration.as_relation(found["calibration"])
    try:
        return settings.fit_settings(halo["halo_m_v"].item(), relation)
    except InputError as error:
        raise InputError(f"{name}: {error}. The halo's m_v is the sum of its light.") from None


def _fit_rounds(
    settings: RecoverySettings, source: HaloSource, read: Output, calibrated: Output | None = None
) -> Rounds:
    name = source.name
    (halo,) = read[name]
    fit = _fit_of(settings, name, halo.arrays, calibrated[""][0].arrays if calibrated else {})
    arguments = source, settings.selection, settings.feh_err, fit
    observed = replace(halo.unit, step=OBSERVE, key=f"{name}/observe", arguments=arguments)
    fitted = yield from fit_rounds(name, fit, observed)
    scored = Unit(SCORE, f"{name}/score", (fit, settings.late), (halo.unit, *fitted))
    yield [scored]
    return {name: [*fitted, scored]}


def plan(settings: RecoverySettings) -> list[Task]:
    sources = settings.sources()
    units = [_read_unit(settings, source) for source in sources]
    reads = [
        Task(f"read {source.name}", partial(_read_rounds, source.name, unit), seconds=unit.seconds)
        for source, unit in zip(sources, units, strict=True)
    ]
    calibrations = []
    if settings.relation is None:
        rounds = partial(_calibrate_rounds, settings, units)
        calibrations.append(Task("calibrate", rounds, needs=tuple(reads)))
    n_stars = settings.mocks.particles if settings.mocks else TYPICAL_STARS
    seconds = fit_seconds(settings.typical_fit(), n_stars)
    fits = [
        Task(
            f"fit {source.name}",
            partial(_fit_rounds, settings, source),
            needs=(read, *calibrations),
            seconds=read.seconds + seconds,
        )
        for source, read in zip(sources, reads, strict=True)
    ]
    return [*reads, *calibrations, *fits]


def outline(settings: RecoverySettings, compute: Callable[[Unit], Arrays]) -> Outline:
    sources = settings.sources()
    units = [_read_unit(settings, source) for source in sources]
    if settings.mocks:
        each = 2 * units[0].seconds + fit_seconds(settings.typical_fit(), settings.mocks.particles)
        line = f"{len(units)} mock haloes of {settings.mocks.particles:,} particles within 20 kpc"
        return Outline([line], each * len(units))
    haloes = [compute(unit) for unit in units]
    found: Arrays = {}
    lines = []
    if settings.relation is None:
        found = calibration.calibrate(haloes, max(settings.bins), settings.late)
        lines.append(calibration.describe(found))
    seconds = 0.0
    for source, unit, halo in zip(sources, units, haloes, strict=True):
        fit, n_stars = _fit_of(settings, source.name, halo, found), halo["halo_stars"].item()
        seconds += 2 * unit.seconds + fit_seconds(fit, n_stars)
        lines.append(
            f"{source.name}: {n_stars:,} accreted particles within {settings.radius:g} kpc, "
            f"{len(halo['progenitor_m_v'])} progenitors, M_V = {fit.m_v:.1f}"
        )
    return Outline(lines, seconds)


TEMPLATE = """\
# Fit haloes whose progenitors are known, and score the fits (Deason et al. 2023, section 4).
seed: 1
analyses:
  suite:
    kind: recovery
    mocks: {haloes: 4, particles: 5000}   # generated haloes; or, in its place, one of:
    # auriga: {folder: /data/Auriga/level4/Original, haloes: [6, 16, 21]}
    # tables: {file: "haloes/*.fits", feh: FeH, progenitor: id, light: L_V, lookback: t_acc}
    radius: 20 kpc
    bins: [-7, -22]
    # relation: auriga        # by default, calibrated on the suite's own progenitors
    # feh_err: 0.1            # measurement error to add to every particle
    # window: [-4, -0.8]
"""

ANALYSIS = Analysis(RecoverySettings, plan, outline, Recovery, DATASETS, TEMPLATE)
