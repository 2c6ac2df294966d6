"""The recorded numbers of every step. After raising a step's version, record them again:

    python tests/engine/step_numbers.py

Saved units are reused by fingerprint, so units with one fingerprint must give the same numbers.
On the CPU and libraries that made the record, their bits are compared. Anywhere else a random walk
takes another path, so each array's mean is compared, within its scatter over several seeds.
"""

import hashlib
import json
import platform
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from llvmlite.binding import get_host_cpu_features, get_host_cpu_name
from threadpoolctl import threadpool_limits

from hpcmdf.config.campaign import plan_of, points_of
from hpcmdf.config.config_file import read_config
from hpcmdf.core.work import Finished, run_rounds
from hpcmdf.engine.in_memory import UnitComputer
from hpcmdf.engine.scheduling.checksums import Checksums
from hpcmdf.engine.scheduling.fingerprints import Fingerprints
from hpcmdf.engine.storage.folder import digest_of
from hpcmdf.version import software

HOME = Path(__file__).with_name("real_kinds")
CONFIG, RECORD = HOME / "every_step.yaml", HOME / "step_numbers.json"
SEEDS = 6
SCATTERS = 12
"""The tolerance. It is wide because so few seeds measure a scatter poorly."""


def this_platform():
    libraries = {name: version for name, version in software().items() if name != "hpcmdf"}
    cpu = get_host_cpu_name(), get_host_cpu_features().flatten()
    return digest_of([cpu, libraries, platform.libc_ver()])


def compute_units(seed=1):
    """A summary of the first two units of each step in each analysis."""
    config = read_config(CONFIG)
    checksums, computer = Checksums(), UnitComputer(seed)
    fingerprints, outputs, summaries, seen = Fingerprints(seed, checksums), {}, {}, Counter()

    def compute(unit):
        arrays = computer(unit)
        for path in unit.files:
            checksums.known[str(path)] = hashlib.sha256(path.read_bytes()).hexdigest()
        seen[name := f"{result.spec}: {unit.step.name}"] += 1
        if seen[name] <= 2:
            numbers = {key: array for key, array in arrays.items() if array.dtype.kind in "biuf"}
            summaries[f"{name}: {unit.key}"] = {
                "step": [unit.step.name, unit.step.version],
                "fingerprint": fingerprints.of(unit),
                "bits": digest_of({key: numbers[key].tobytes().hex() for key in sorted(numbers)}),
                "means": {key: finite_mean(array) for key, array in numbers.items()},
            }
        return arrays

    with threadpool_limits(1):
        for result in plan_of(config, points_of(config)).results:
            for task in result.tasks:
                groups = run_rounds(task.rounds(*map(outputs.get, task.needs)), compute)
                outputs[task] = {
                    group: [Finished(unit, computer(unit)) for unit in units]
                    for group, units in groups.items()
                }
    return summaries


def finite_mean(array):
    finite = array[np.isfinite(array)].astype(float)
    return float(f"{finite.mean():.9g}") if finite.size else 0.0


def changed_units(record, units, exactly):
    """The units that have their recorded fingerprints, but not their recorded numbers."""
    return [
        name
        for name, old in record["units"].items()
        if name in units
        and units[name]["fingerprint"] == old["fingerprint"]
        and (units[name]["bits"] != old["bits"] if exactly else strays(old, units[name]["means"]))
    ]


def strays(old, means):
    # Where the unit is random at all, an array that never varied may still be a rare outcome.
    is_random = any(old["scatter"].values())
    return means.keys() != old["means"].keys() or any(
        abs(means[key] - old["means"][key]) > SCATTERS * scatter + 1e-5 * abs(means[key]) + 1e-9
        for key, scatter in old["scatter"].items()
        if scatter or not is_random
    )


def record_again():
    units = compute_units()
    if RECORD.exists() and "--force" not in sys.argv:
        old = json.loads(RECORD.read_text())
        if changed := changed_units(old, units, exactly=old["platform"] == this_platform()):
            sys.exit("\n".join(["Raise the versions of these steps, or give --force:", *changed]))
    runs = [units, *map(compute_units, range(2, SEEDS + 1))]
    for name, unit in units.items():
        means = [run[name]["means"] for run in runs if name in run]
        scatters = {key: np.std([each.get(key, 0) for each in means], ddof=1) for key in means[0]}
        unit["scatter"] = {
            key: float(f"{scatter:.2g}") if scatter > 1e-12 * abs(means[0][key]) else 0.0
            for key, scatter in scatters.items()
            if len(means) == SEEDS
        }
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(unit)}" for name, unit in units.items())
    RECORD.write_text(f'{{"platform": "{this_platform()}", "units": {{\n{lines}\n}}}}\n')


if __name__ == "__main__":
    record_again()
