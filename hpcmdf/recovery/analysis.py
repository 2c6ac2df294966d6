"""`kind: recovery`: fit haloes whose progenitors are known, and score the fits.

It has a task to read each halo, one to calibrate the relation on all of them, and one to fit and
score each halo. This follows section 4 of Deason et al. (2023).
"""

from collections import ChainMap, Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from hpcmdf.core.settings import Kpc, OneOrMany, in_units, validate
from hpcmdf.core.work import (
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
from hpcmdf.errors import InputError
from hpcmdf.mdf.fitting import DISK_BYTES, fit_rounds, fit_seconds, units_of_fit
from hpcmdf.mdf.progenitors import stored_progenitors
from hpcmdf.mdf.relation import NamedRelation
from hpcmdf.mdf.settings import FitOptions, FitSettings
from hpcmdf.mdf.stars.prepare import prepare
from hpcmdf.recovery import calibration
from hpcmdf.recovery.mock_files import MockHalo, MockSuite
from hpcmdf.recovery.result import DATASETS, score
from hpcmdf.recovery.simulations.auriga import AurigaHalo, AurigaSuite
from hpcmdf.recovery.simulations.halo import OLDEST, ParticleSelection
from hpcmdf.recovery.simulations.particle_table import ParticleTable, TableHalo
from hpcmdf.recovery.views import Recovery

type HaloSource = AurigaHalo | TableHalo | MockHalo
"""One halo's `name`, `files` and `read`. None depends on the others, so a suite can be extended."""

TYPICAL_STARS = 200_000
"""A halo that has not been read yet is assumed to have this many stars, to estimate its cost."""
SECONDS_PER_BYTE = 1.5e-9
SECONDS_PER_MOCK_STAR = 2e-6


class RecoverySettings(FitOptions):
    """`kind: recovery`: fit haloes whose progenitors are known, and score the fits."""

    auriga: AurigaSuite | None = None
    """Snapshots in Auriga's layout. Give one of `auriga`, `tables` and `mocks`."""
    tables: Annotated[tuple[ParticleTable, ...], OneOrMany, Field(min_length=1)] | None = None
    """One table of particles for each halo: a list, or one entry with a * in its file's name."""
    mocks: MockSuite | None = None
    """Generated haloes."""
    radius: Kpc = Field(default=20.0, gt=0)
    """Fit the accreted stars within this distance of the host."""
    weight_by_light: bool = True
    """Weight each particle by its V luminosity. The paper counts all particles equally."""
    feh_err: float | None = Field(default=None, gt=0, le=1)
    """Add a measurement error of this size to every [Fe/H]."""
    late: Annotated[float, in_units("Gyr")] = Field(default=5.0, ge=0, le=OLDEST)
    """Progenitors accreted more recently than this are left out of the calibration."""
    relation: NamedRelation | None = None  # type: ignore[assignment]
    """The relation to fit with. By default it is calibrated on the suite's own progenitors."""
    bins: tuple[int, int] = (-7, -22)
    """Whole M_V of the bins' two outer edges. Fainter progenitors are not calibrated or scored."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(given is not None for given in (self.auriga, self.tables, self.mocks)) != 1:
            raise ValueError("give exactly one of `auriga`, `tables` and `mocks`")
        return self

    @property
    def selection(self) -> ParticleSelection:
        return ParticleSelection(self.radius, self.weight_by_light)

    def sources(self) -> list[HaloSource]:
        parts = self.tables or filter(None, [self.auriga, self.mocks])
        sources: list[HaloSource] = [source for part in parts for source in part.sources()]
        name, uses = Counter(source.name for source in sources).most_common(1)[0]
        if uses > 1:
            raise InputError(f"{uses} tables are named {name!r}. Give each its own `name`.")
        return sources


def _read(
    context: Context,
    source: HaloSource,
    selection: ParticleSelection,
    feh_err: float | None,
    options: FitOptions,
) -> Arrays:
    """Read a halo and compress its stars, so that particles are never sent or stored."""
    halo = source.read(selection)
    stars = halo.stars
    if feh_err:
        errors = np.full(len(stars.feh), feh_err)
        stars = replace(stars, feh=context.rng.normal(stars.feh, errors), feh_err=errors)
    return {**prepare(stars, options), **halo.progenitors, "halo_m_v": np.array([halo.m_v])}


def _truth(context: Context) -> Arrays:
    """Keep only a halo's progenitors, because the calibration holds all the haloes at once."""
    (halo,) = context.inputs
    return {name: halo[name] for name in halo if name.startswith(("progenitor_", "halo_"))}


def _calibrate(context: Context, faintest: float, late: float) -> Arrays:
    return calibration.calibrate(context.inputs, faintest, late)


def _score(context: Context, fit: FitSettings, late: float) -> Arrays:
    arrays = ChainMap(*map(dict, context.inputs))  # The halo's truth, and its fit.
    scores = score(stored_progenitors(arrays), arrays, late)
    return {**scores, "fit_settings": pack_json(fit.model_dump(mode="json"))}


READ = Step("recovery-read", 5, _read)
TRUTH = Step("recovery-truth", 1, _truth)
CALIBRATE = Step("recovery-calibrate", 2, _calibrate)
SCORE = Step("recovery-score", 2, _score)


def _read_unit(settings: RecoverySettings, source: HaloSource) -> Unit:
    if settings.mocks:  # About as many accreted particles lie outside 20 kpc as inside.
        seconds = SECONDS_PER_MOCK_STAR * settings.mocks.particles * (2 + settings.mocks.in_situ)
    else:
        size = sum(path.stat().st_size for path in source.files if path.is_file())
        seconds = SECONDS_PER_BYTE * size
    options = FitOptions(window=settings.window, convolve_errors=settings.convolve_errors)
    arguments = source, settings.selection, settings.feh_err, options
    return Unit(READ, f"{source.name}/read", arguments, files=source.files, seconds=seconds)


def _read_rounds(name: str, read: Unit) -> Rounds:
    yield [read]
    truth = Unit(TRUTH, f"{name}/truth", inputs=(read,))
    yield [truth]
    return {name: [truth]}


def _calibrate_rounds(settings: RecoverySettings, *haloes: Output) -> Rounds:
    truths = tuple(truth.unit for halo in haloes for (truth,) in halo.values())
    unit = Unit(CALIBRATE, "calibrate", (max(settings.bins), settings.late), truths)
    yield [unit]
    return {"": [unit]}


def _fit_settings(
    settings: RecoverySettings, name: str, halo: Arrays, calibrated: Arrays
) -> FitSettings:
    """Return the settings of one halo's fit, with its own M_V and the suite's relation."""
    relation = settings.relation or calibration.as_relation(calibrated["calibration"])
    shared = {key: getattr(settings, key) for key in FitOptions.model_fields}
    own = {"m_v": halo["halo_m_v"].item(), "relation": relation}
    if settings.model == "flexible" and settings.halo_chance is None:
        own["halo_chance"] = 1.0  # Only accreted stars are fitted, however faint their host.
    try:
        return validate(FitSettings, shared | own)
    except InputError as error:
        raise InputError(f"{name}: {error}. The halo's m_v is the sum of its light.") from None


def _fit_rounds(
    settings: RecoverySettings, read: Unit, halo: Output, calibrated: Output | None = None
) -> Rounds:
    ((name, (truth,)),) = halo.items()
    relation = calibrated[""][0].arrays if calibrated else {}
    fit = _fit_settings(settings, name, truth.arrays, relation)
    fitted = yield from fit_rounds(f"{name}/", fit, read)
    scored = Unit(SCORE, f"{name}/score", (fit, settings.late), (truth.unit, *fitted))
    yield [scored]
    return {name: [*fitted, scored]}


def plan(settings: RecoverySettings) -> list[Task]:
    units = {source.name: _read_unit(settings, source) for source in settings.sources()}
    reads = [
        Task(f"read {name}", partial(_read_rounds, name, unit), seconds=unit.seconds)
        for name, unit in units.items()
    ]
    calibrations = []
    if settings.relation is None:
        rounds = partial(_calibrate_rounds, settings)
        calibrations.append(Task("calibrate", rounds, needs=tuple(reads)))
    n_stars = settings.mocks.particles if settings.mocks else TYPICAL_STARS
    seconds = fit_seconds(settings, n_stars)
    fits = [
        Task(
            f"fit {name}",
            partial(_fit_rounds, settings, unit),
            needs=(read, *calibrations),
            seconds=seconds,
            units=units_of_fit(settings),
        )
        for (name, unit), read in zip(units.items(), reads, strict=True)
    ]
    return [*reads, *calibrations, *fits]


def outline(settings: RecoverySettings, compute: Callable[[Unit], Arrays]) -> Outline:
    sources = settings.sources()
    units = [_read_unit(settings, source) for source in sources]
    if settings.mocks:
        each = units[0].seconds + fit_seconds(settings, settings.mocks.particles)
        line = f"{len(units):,} mock haloes of {settings.mocks.particles:,} particles within 20 kpc"
        return Outline([line], each * len(units), DISK_BYTES * len(units))
    haloes = [compute(unit) for unit in units]
    calibrated: Arrays = {}
    lines = []
    if settings.relation is None:
        calibrated = calibration.calibrate(haloes, max(settings.bins), settings.late)
        lines.append(calibration.describe(calibrated))
    seconds = 0.0
    for source, unit, halo in zip(sources, units, haloes, strict=True):
        fit = _fit_settings(settings, source.name, halo, calibrated)
        seconds += unit.seconds + fit_seconds(fit, halo["n_effective"].item())
        lines.append(
            f"{source.name}: {halo['n_stars'].item():,} accreted particles to fit, "
            f"{len(halo['progenitor_m_v'])} progenitors, M_V = {fit.m_v:.1f}"
        )
    return Outline(lines, seconds, DISK_BYTES * len(units))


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
