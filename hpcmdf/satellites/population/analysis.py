"""`kind: population`, as the engine sees it."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from hpcmdf.core.work import Analysis, Arrays, Outline, Task, Unit, unpack_json
from hpcmdf.satellites.population import fitting, inputs
from hpcmdf.satellites.population.settings import PopulationSettings
from hpcmdf.satellites.population.views.fit import PopulationFit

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


def _seconds(settings: PopulationSettings, satellites: int) -> float:
    # Tuning and joining take about as long as one more replica.
    replicas = settings.sampler.replicas + 1
    return fitting.reading_unit(settings).seconds + replicas * fitting.replica_seconds(satellites)


def plan(settings: PopulationSettings) -> Sequence[Task]:
    rounds, units = partial(fitting.fit_rounds, settings), 2 * settings.sampler.replicas + 3
    return [Task("population", rounds, seconds=_seconds(settings, 60), units=units)]


def outline(settings: PopulationSettings, compute: Callable[[Unit], Arrays]) -> Outline:
    observed = compute(fitting.reading_unit(settings))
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


ANALYSIS = Analysis(
    settings=PopulationSettings,
    plan=plan,
    outline=outline,
    result=PopulationFit,
    datasets=inputs.DATASETS | fitting.DATASETS,
    template=TEMPLATE,
)
