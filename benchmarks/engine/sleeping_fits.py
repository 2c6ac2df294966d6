"""The hpcmdf command with one more kind, whose units sleep in place of a real fit's.

SLEEPING_FIT holds a recorded fit as JSON: see `scaling.record_fit`.
"""

import json
import os
import sys
import time
from functools import partial

from hpcmdf.engine.pools.launch import prepare_libraries

prepare_libraries()

import numpy as np  # noqa: E402

from hpcmdf.cli import main  # noqa: E402
from hpcmdf.core.kinds import KINDS  # noqa: E402
from hpcmdf.core.settings import Settings  # noqa: E402
from hpcmdf.core.work import Analysis, Step, Task, Unit  # noqa: E402

FIT = json.loads(os.environ["SLEEPING_FIT"])


class SleepSettings(Settings):
    number: int = 0


def sleep(context, seconds, sizes):
    time.sleep(seconds)
    return {f"array{place}": np.zeros(size, np.uint8) for place, size in enumerate(sizes)}


def rounds(number):
    units = []
    for recorded in FIT["rounds"]:
        for seconds, sizes, sources in recorded:
            inputs = tuple(units[source] for source in sources)
            key = f"{number}/{len(units)}"
            units.append(Unit(SLEEP, key, (seconds, sizes), inputs, seconds=seconds))
        yield units[-len(recorded) :]
    return {f"output{place}": [units[place]] for place in FIT["output"]}


def plan(settings):
    return [Task("fit", partial(rounds, settings.number), seconds=FIT["seconds"])]


SLEEP = Step("sleep", 1, sleep)
ANALYSIS = Analysis(SleepSettings, plan, None, None, {}, "")

if __name__ == "__main__":
    from hpcmdf.cli import running

    KINDS["sleeping-fit"] = "__main__:ANALYSIS"
    running._summary = lambda folder: ""  # Zeros make no result to print.
    sys.exit(main())
