"""A step whose numbers change must change its version, or a resume would mix old work with new."""

import json
import re
from pathlib import Path

import pytest
from step_numbers import CONFIG, RECORD, changed_units, compute_units, this_platform

import hpcmdf
from hpcmdf.config.config_file import read_config
from hpcmdf.core.kinds import KINDS

RECORDED = json.loads(RECORD.read_text())
AGAIN = "run `python tests/engine/step_numbers.py`"
NOT_IN_A_CONFIG = {"checksum", "host from an array"}


def test_the_record_has_every_kind_and_every_step_at_its_version():
    assert {entry.kind for entry in read_config(CONFIG).analyses.values()} == set(KINDS)
    source = "".join(path.read_text() for path in Path(hpcmdf.__file__).parent.rglob("*.py"))
    steps = {
        name: int(version) for name, version in re.findall(r'Step\(\s*"(.+?)",\s*(\d+)', source)
    }
    for name, version in re.findall(r'replica_steps\("(.+?)", (\d+)', source):
        steps |= dict.fromkeys((f"{name}-nested", f"{name}-chain"), int(version))
    recorded = dict(unit["step"] for unit in RECORDED["units"].values())
    assert recorded == {name: steps[name] for name in steps.keys() - NOT_IN_A_CONFIG}, AGAIN


@pytest.mark.slow
def test_units_with_the_recorded_fingerprints_give_the_recorded_numbers():
    units, exactly = compute_units(), RECORDED["platform"] == this_platform()
    assert not changed_units(RECORDED, units, exactly), f"Raise these steps' versions, and {AGAIN}"
    known = {unit["fingerprint"] for unit in RECORDED["units"].values()}
    compared = {unit["step"][0] for unit in units.values() if unit["fingerprint"] in known}
    assert compared == {unit["step"][0] for unit in units.values()}, f"Settings changed: {AGAIN}"


def test_on_another_platform_noise_passes_and_a_shift_does_not():
    def moved(scatters):
        return {
            name: unit
            | {
                "means": {
                    k: x + scatters * unit["scatter"].get(k, 0) for k, x in unit["means"].items()
                }
            }
            for name, unit in RECORDED["units"].items()
        }

    assert not changed_units(RECORDED, moved(3), exactly=False)
    assert changed_units(RECORDED, moved(15), exactly=False)
