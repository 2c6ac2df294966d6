"""What a second worker gains: on a campaign, on one fit, and on the walks of one nested run.

    python -m benchmarks engine/pool

These are times on the clock, so they mean nothing under `--cpu` or on a busy machine. The first
row is the most that this machine allows, which is well under 2 if its cores are threads of one.
"""

import json
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.timing import Ratio, hpcmdf, in_turns, seconds
from hpcmdf.api import compute
from hpcmdf.core.kinds import analysis_of
from hpcmdf.core.settings import validate
from hpcmdf.core.work import Finished, RoundStepper
from hpcmdf.engine.in_memory import UnitComputer
from hpcmdf.engine.pools.batches import Batch, Request, compute_batch, map_here
from hpcmdf.engine.pools.local import ProcessPool

DWARF = {"m_v": -13.4, "stars": {"mock": 1, "n_stars": 500}}
HALO = {"m_v": -17.7, "stars": {"mock": 1, "n_stars": 20_000}}
QUEUE = {"sampler": {"queue": 8}}


def fit(settings, workers=1):
    compute("mdf", settings, workers=workers)


def first_nested_run(settings):
    """Return a function that computes that unit, given the function that maps its walks."""
    analysis, computer = analysis_of("mdf"), UnitComputer(0)
    stepper = RoundStepper(analysis.plan(validate(analysis.settings, settings))[0].rounds())
    while not (unit := stepper.units[0]).drives_pool:
        stepper.send([Finished(each, computer(each)) for each in stepper.units])
    request = Request(
        "", unit.key, unit.step.compute, unit.arguments, [*map(computer, unit.inputs)]
    )
    return partial(compute_batch, Batch([request], 0, None, 0.0), lambda: False)


def seconds_to_run(*options, ranks=0):
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch) / "config.yaml"
        analysis = {"kind": "mdf", **DWARF, "sweep": {"stars.mock": {"from": 1, "to": 16}}}
        config.write_text(json.dumps({"analyses": {"fits": analysis}}))
        return seconds(
            partial(hpcmdf, "run", config, "-o", f"{scratch}/run", *options, ranks=ranks)
        )


def ratios():
    fit(DWARF)  # loads the kernels
    with closing(ProcessPool(2)) as pool:
        times = in_turns(*(partial(each, fit, [DWARF] * 2) for each in (map_here, pool.map)))
        yield Ratio("Two independent fits one after the other, over side by side", *times)
    for settings, target in [(DWARF, 0.95), (HALO, 1.6)]:
        stars = f"{settings['stars']['n_stars']:,} stars with `queue: 8`"
        times = in_turns(*(partial(fit, settings | QUEUE, workers) for workers in (1, 2)))
        yield Ratio(f"A fit of {stars} on one worker, over two", *times, at_least=target)
        for model in ("flexible", "deason"):
            run = first_nested_run(settings | QUEUE | {"model": model})
            with closing(ProcessPool(2)) as pool:
                times = in_turns(partial(run, map_here), partial(run, pool.map), turns=7)
            yield Ratio(f"The same for one nested run's walks, `{model}`", *times, at_least=target)
    alone = seconds_to_run("--workers=1")
    yield Ratio("16 fits on one worker, over two", alone, seconds_to_run("--workers=2"))
    yield Ratio("16 fits on one worker, over 3 MPI ranks", alone, seconds_to_run(ranks=3))
