"""`kind: population`: the steps of a population fit, and the rounds in which they run.

A fit reads its inputs, tunes the chain's jumps, and then runs rounds of replicas until they agree.
The kernel and dynesty are imported inside the steps, so that planning a run loads neither.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from hpcmdf.core.work import (
    CONVERGED,
    Analysis,
    Arrays,
    Context,
    Dataset,
    Outline,
    Rounds,
    Step,
    Task,
    Unit,
    unpack_json,
)
from hpcmdf.inference.replicas import replica_steps, run_replicas
from hpcmdf.inference.verdict import VERDICT_DATASETS, pooled, verdict_arrays
from hpcmdf.satellites.population import predictive
from hpcmdf.satellites.population.inputs import INPUT_DATASETS, READ, Inputs
from hpcmdf.satellites.population.settings import PopulationSettings
from hpcmdf.satellites.population.views import PopulationFit
from hpcmdf.satellites.surveys.survey import Coverage

if TYPE_CHECKING:
    from hpcmdf.satellites.population.target import PopulationTarget

_WALK_STEPS = 30
_EFFECTIVE_DRAWS = 2000
_PRIOR_EDGE = 0.02
"""A draw is at the edge of a prior if it is in this share of the prior, at either end."""

DATASETS = {
    "shape": Dataset(
        "",
        "(draw, 5): the slope of log10 dN/dM_V, the core in kpc, log10(size / pc) at M_V = -6,"
        " its slope with M_V, and its scatter",
    ),
    "expected_total": Dataset("", "(draw): the mean number of satellites, without the LMC's"),
    "is_galaxy": Dataset("", "(draw, satellite): whether one in the sample counts as a galaxy"),
    "missed": Dataset("", "(draw, bin of M_V): how many satellites are not in the sample"),
    "at_prior_edge": Dataset("", "(5): the share of draws in the outer 2% of each prior"),
    **INPUT_DATASETS,
    **VERDICT_DATASETS,
    **predictive.DATASETS,
}

TEMPLATE = """\
seed: 1
analyses:
  milky-way:
    kind: population         # Fits the number, profile and sizes of the satellites together.
    satellites:              # `hpcmdf data` downloads this table, from Tan et al. (2025).
      file: ${HPCMDF_DATA}/satellites/delve_census_galaxies.csv
      # Your own needs the columns M_V, distance (kpc), size (pc), ra, dec and, if known, survey.
      candidates: 1          # the chance that an unconfirmed satellite is a galaxy

    # The rest are the defaults.
    surveys: [des-y6, delve-dr3, ps1]
    faintest: 0              # count to this M_V,
    outer_radius: 300 kpc    # this far from the Galactic centre,
    size_range: [15, 3000]   # and with these half-light radii in pc
    priors: calibrated       # or flat

    # forecast: [lsst-ideal, lsst-measured, lsst-corrected]   # what Rubin would add
"""


def _untuned_target(context: Context) -> PopulationTarget:
    from hpcmdf.satellites.population.target import PopulationTarget

    return PopulationTarget(context.inputs[0])


def _tune(context: Context) -> Arrays:
    target = _untuned_target(context)
    target.tune(context.rng)
    return {"spread": target.spread}


def _tuned_target(context: Context, _: None) -> PopulationTarget:
    target = _untuned_target(context)
    target.spread = np.array(context.inputs[1]["spread"])
    return target


def draw_counts(
    target: PopulationTarget, observed: Arrays, states: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Draw the total and the satellites that were missed, for each state of the posterior.

    The total was integrated out of ln L. Given a state, it follows a gamma distribution, whose
    shape depends on how many of the sample are drawn as galaxies that are not the LMC's.
    """
    _, shapes, missed = target.evaluate(states)
    size = len(states), len(observed["p_galaxy"])
    is_galaxy = rng.random(size) < observed["p_galaxy"]
    fitted = np.sum(is_galaxy & (rng.random(size) >= observed["p_lmc"]), axis=1)
    # The stored shape counts each satellite by its weight. Put the drawn number in their place.
    gamma_shape = observed["constants"][0] - observed["measured"][:, 0].sum() + fitted
    totals = rng.gamma(gamma_shape.clip(0.5)) / (1 - missed.sum(axis=1)).clip(1e-7)
    counts = rng.poisson(totals[:, np.newaxis] * missed.clip(0))
    return {
        "shape": shapes,
        "expected_total": totals,
        "is_galaxy": is_galaxy,
        "missed": counts.astype(np.min_scalar_type(counts.max())),
    }


def _join(context: Context, inputs: Inputs, round_number: int) -> Arrays:
    """Pool a round's replicas, draw the counts, and make the verdict and the predictive checks."""
    observed, *replicas = context.inputs
    states = pooled(replicas, "state")
    counts = draw_counts(_untuned_target(context), observed, states, context.rng)
    coverages = [*map(Coverage, inputs.surveys)]
    selections = inputs.sample(coverages).selections(coverages)
    draws = counts["shape"], counts["expected_total"]
    return {
        **counts,
        **verdict_arrays(replicas, round_number),
        **predictive.predict(inputs.domain, selections, observed, *draws, context.rng),
        "at_prior_edge": np.max([states < _PRIOR_EDGE, states > 1 - _PRIOR_EDGE], 0).mean(axis=0),
    }


TUNE = Step("tune a population's chain", 3, _tune)
REPLICA = replica_steps("population", 1, _tuned_target)
JOIN = Step("join a population's replicas", 2, _join)


def _inputs(settings: PopulationSettings) -> Inputs:
    return Inputs(
        settings.satellites, settings.surveys, settings.domain, settings.lmc, settings.priors
    )


def reading_unit(settings: PopulationSettings) -> Unit:
    surveys = *settings.surveys, *settings.forecast
    files = tuple(file for table in settings.satellites for file in table.files)
    files += tuple(file for survey in surveys for file in survey.files)
    seconds = 0.05 * (1 + len(surveys))
    return Unit(READ, "observed", (_inputs(settings), settings.forecast), (), files, seconds)


def _replica_seconds(satellites: int) -> float:
    """Return the likely CPU time of one replica in the first round."""
    return 0.15 + 0.001 * satellites


def _rounds(settings: PopulationSettings) -> Rounds:
    """Read the inputs, and run ever longer rounds of replicas until they agree."""
    (observed,) = yield [reading_unit(settings)]
    sampler, seconds = settings.sampler, _replica_seconds(len(observed.arrays["m_v"]))
    tuning = Unit(TUNE, "tuning", inputs=(observed.unit,), seconds=seconds / 3)
    yield [tuning]
    for number in range(sampler.max_rounds):
        effort = sampler.effort(number, steps=_WALK_STEPS, effective_draws=_EFFECTIVE_DRAWS)
        key, inputs = f"round-{number}", (observed.unit, tuning)
        replicas = yield from run_replicas(
            REPLICA, key, None, effort, inputs, sampler.replicas, seconds * 3**number
        )
        arguments, parts = (_inputs(settings), number), (observed.unit, *replicas)
        (joined,) = yield [Unit(JOIN, key, arguments, parts, observed.unit.files, seconds)]
        if joined.arrays[CONVERGED]:
            break
    return {"": [joined.unit], "observed": [observed.unit]}


def _seconds(settings: PopulationSettings, satellites: int) -> float:
    # Tuning and joining take about as long as one more replica.
    replicas = settings.sampler.replicas + 1
    return reading_unit(settings).seconds + replicas * _replica_seconds(satellites)


def plan(settings: PopulationSettings) -> Sequence[Task]:
    rounds, units = partial(_rounds, settings), 2 * settings.sampler.replicas + 3
    return [Task("population", rounds, seconds=_seconds(settings, 60), units=units)]


def outline(settings: PopulationSettings, compute: Callable[[Unit], Arrays]) -> Outline:
    observed = compute(reading_unit(settings))
    satellites, complete_to = len(observed["m_v"]), settings.domain.complete_to
    notes = [f"{found} found" for found in observed["found_by"].sum(axis=0)]
    notes += ["planned"] * len(settings.forecast)
    surveys = zip((*settings.surveys, *settings.forecast), observed["area"], notes, strict=True)
    lines = [
        f"{satellites} satellites, of which {np.sum(observed['m_v'].round(6) <= complete_to)} are"
        f" as bright as M_V = {complete_to:g} and count all over the sky",
        *(f"  {survey.name}: {area:,.0f} deg², {note}" for survey, area, note in surveys),
        *(f"  left out, {why}" for _, why, _ in unpack_json(observed["dropped"])),
        f"{settings.sampler.replicas} replicas, and more if they disagree",
    ]
    return Outline(lines, _seconds(settings, satellites), 2e6 + 25_000 * satellites)


ANALYSIS = Analysis(PopulationSettings, plan, outline, PopulationFit, DATASETS, TEMPLATE)
