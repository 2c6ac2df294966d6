"""The hpcmdf command with one more kind, whose units sleep in place of a real fit's.

SLEEPING_FIT holds a recorded fit as JSON: see `scaling.record_fit`. As in the real command, nothing
heavy is imported before the ranks have joined.
"""

import json
import os
import sys
import time
from functools import cache, partial

from hpcmdf.cli import main, running

FIT = json.loads(os.environ["SLEEPING_FIT"])


@cache
def load_kernels():
    """Each worker's first unit also waits as long as a real one imports and loads."""
    time.sleep(FIT["loading"])


def sleep(context, seconds, sizes):
    import numpy as np

    load_kernels()
    time.sleep(seconds)
    return {f"array{place}": np.zeros(size, np.uint8) for place, size in enumerate(sizes)}


def analysis():
    from hpcmdf.core.settings import Settings
    from hpcmdf.core.work import Analysis, Dataset, Step, Task, Unit

    class SleepSettings(Settings):
        number: int = 0

    def rounds(number):
        units = []
        for recorded in FIT["rounds"]:
            for seconds, sizes, sources in recorded:
                inputs = tuple(units[source] for source in sources)
                key = f"{number}/{len(units)}"
                units.append(Unit(step, key, (seconds, sizes), inputs, seconds=seconds))
            yield units[-len(recorded) :]
        return {"": [units[place] for place in FIT["output"]]}

    def plan(settings):
        return [Task("fit", partial(rounds, settings.number), seconds=FIT["seconds"])]

    step = Step("sleep", 1, sleep)
    labels = {f"array{place}": Dataset("1", "as long as a real one " * 3) for place in range(100)}
    return Analysis(SleepSettings, plan, None, None, labels, "")


def run_on_rank_0(*arguments, run=running._run):
    from hpcmdf.core.kinds import KINDS

    global ANALYSIS
    ANALYSIS, KINDS["sleeping-fit"] = analysis(), "__main__:ANALYSIS"
    return run(*arguments)


if __name__ == "__main__":
    running._run = run_on_rank_0
    running._summary = lambda folder: ""  # Zeros make no result to print.
    sys.exit(main())
