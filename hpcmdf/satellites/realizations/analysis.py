"""`kind: satellites`: how a census is divided into units, and what `hpcmdf check` says of it.

The first rounds read the surveys and satellites (`inputs`) and prepare the hosts. The last has a
unit for each host, observer and block of pointings (`blocks`).
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

from hpcmdf.core.work import Analysis, Arrays, Outline, Rounds, Task, Unit, run_rounds, unpack_json
from hpcmdf.satellites import paper
from hpcmdf.satellites.forecast import FORECAST_DATASETS
from hpcmdf.satellites.hosts.catalogues.subhaloes import catalogue_units
from hpcmdf.satellites.hosts.profile import Einasto
from hpcmdf.satellites.hosts.tracers import HOST_DATASETS, describe_hosts, host_rounds, likely_hosts
from hpcmdf.satellites.realizations import costs
from hpcmdf.satellites.realizations.blocks import (
    BLOCK,
    BLOCK_DATASETS,
    POINTINGS_IN_BLOCK,
    has_errors,
)
from hpcmdf.satellites.realizations.inputs import INPUT_DATASETS, INPUTS, Scope, likely_tracers
from hpcmdf.satellites.realizations.settings import CensusSettings
from hpcmdf.satellites.realizations.views import Census

TEMPLATE = """\
# This repeats the count of 2018, which takes the satellites' radial profile from simulations.
# With today's catalogues, use `hpcmdf init population`. It fits the profile and the sizes
# through the surveys' measured selection functions, and in its simplest form it is:
#   today: {kind: population, satellites: {file: delve_census_galaxies.csv}}
seed: 1
analyses:
  milky-way:
    kind: satellites         # Every value below is the default, and that of Newton et al. (2018).
    pointings: 1000          # for each host and each of six observers
    outer_radius: 300 kpc    # from the Sun
    halo_mass: 1e12 Msun     # the M200 to which hosts are rescaled
    surveys: [sdss, des]     # or {name: hsc, area: 1140, ra: 0, dec: 0, response: {a: 0.2, b: 1}}
    lmc: true                # satellites of the LMC count once, and are not extrapolated

    # With no `hosts`, five synthetic ones follow the paper's radial profile.
    # hosts:
    #   file: elvis_*.dat
    #   layout: elvis        # or newton, rockstar, consistent-trees, subfind, via-lactea, table

    # With no `satellites`, the paper's list is used.
    # satellites:
    #   file: satellites.csv # columns name, M_V, distance (kpc) and survey

    # forecast: [lsst]       # count what planned surveys would add
"""


def _inputs_unit(settings: CensusSettings) -> Unit:
    files = tuple(file for survey in settings.surveys + settings.forecast for file in survey.files)
    files += tuple(file for table in settings.satellites for file in table.files)
    arguments = (Scope.of(settings), settings.satellites, settings.lmc, settings.forecast)
    return Unit(INPUTS, "observed", arguments, files=files, seconds=costs.reading(files))


def _rounds(settings: CensusSettings) -> Rounds:
    observed, *hosts = yield from host_rounds(settings, [_inputs_unit(settings)])
    blocks = []
    for number, host in enumerate(hosts):
        each = realization_seconds(observed.arrays, host.arrays, settings.method)
        blocks += [
            Unit(
                BLOCK,
                f"host/{number}/observer/{observer}/pointing/{first}",
                (number, observer, first, settings.pointings, settings.method, settings.isotropic),
                inputs=(observed.unit, host.unit),
                seconds=each * min(POINTINGS_IN_BLOCK, settings.pointings - first),
            )
            for observer in range(paper.OBSERVERS)
            for first in range(0, settings.pointings, POINTINGS_IN_BLOCK)
        ]
    yield blocks
    return {"": blocks, "hosts": [host.unit for host in hosts], "observed": [observed.unit]}


def realization_seconds(observed: Arrays, host: Arrays, method: str) -> float:
    all_sharp = not observed["efficiency"].size
    satellites = len(observed["m_v"]) - int(observed["classical"].sum())
    drawing = costs.DRAWN_SATELLITE * satellites * has_errors(observed)
    if method == "tollerud":
        return drawing + costs.tollerud(int(host["own"][0]), satellites, all_sharp)
    drawn = likely_tracers(observed, Einasto(*host["einasto"][0]))
    return drawing + costs.newton(drawn, float(host["within"][0, -1]), all_sharp)


def plan(settings: CensusSettings) -> Sequence[Task]:
    each = costs.newton(200, 200, all_sharp=True)  # No file is read yet, so take typical numbers.
    if settings.method == "tollerud":
        each = costs.tollerud(settings.synthetic.tracers, 30, all_sharp=True)
    viewpoints = likely_hosts(settings) * paper.OBSERVERS
    seconds = viewpoints * (costs.BLOCK + each * settings.pointings)
    units = viewpoints * math.ceil(settings.pointings / POINTINGS_IN_BLOCK)
    return [Task("census", partial(_rounds, settings), seconds=seconds, units=units)]


def outline(settings: CensusSettings, compute: Callable[[Unit], Arrays]) -> Outline:
    observed, *hosts = run_rounds(host_rounds(settings, [_inputs_unit(settings)]), compute)
    realizations = paper.OBSERVERS * settings.pointings
    each = [realization_seconds(observed.arrays, host.arrays, settings.method) for host in hosts]
    seconds = realizations * sum(each) + len(hosts) * paper.OBSERVERS * costs.BLOCK
    seconds += observed.unit.seconds + sum(unit.seconds for unit, _ in catalogue_units(settings))
    classical, found = observed.arrays["classical"].sum(), observed.arrays["member"].sum(axis=0)
    surveys = zip(settings.surveys, observed.arrays["area"], found, strict=True)
    planned = zip(settings.forecast, observed.arrays.get("forecast_area", ()), strict=True)
    lines = [
        describe_hosts(settings, hosts),
        f"{len(observed.arrays['m_v'])} satellites, of which {classical} are classical",
        *(f"  {n} found by {survey.name}, in {area:,.0f} deg²" for survey, area, n in surveys),
        *(f"  left out, {why}" for _, why, _ in unpack_json(observed.arrays["dropped"])),
        *(f"a forecast for {survey.name}, in {area:,.0f} deg²" for survey, area in planned),
        f"{realizations * len(hosts):,} realizations:"
        f" {len(hosts)} x {paper.OBSERVERS} observers x {settings.pointings:,} pointings",
    ]
    # A count takes 2 bytes and a drawn magnitude 4, both in the shards and in the archive.
    columns = len(observed.arrays["m_v"]) - classical + 2
    row_bytes = columns * (6 if has_errors(observed.arrays) else 2)
    return Outline(lines, seconds, 2 * row_bytes * realizations * len(hosts))


ANALYSIS = Analysis(
    settings=CensusSettings,
    plan=plan,
    outline=outline,
    result=Census,
    datasets=BLOCK_DATASETS | HOST_DATASETS | INPUT_DATASETS | FORECAST_DATASETS,
    template=TEMPLATE,
)
