"""The engine with the real analyses, which the other tests here replace by a toy."""

import random
import time

import numpy as np
import pytest
from harness import datasets, wait_until

import hpcmdf
from hpcmdf.report import write_report

FEH = np.random.default_rng(0).normal(-1.2, 0.35, 200).round(3)
STARS = {"file": "stars.csv", "feh": "feh"}
CENSUS = {"kind": "satellites", "pointings": 50}
FIT = {"kind": "mdf", "stars": STARS, "m_v": -13.4}


@pytest.fixture
def campaign(campaign):
    np.savetxt(campaign.home / "stars.csv", FEH, fmt="%.3f", header="feh", comments="")
    return campaign


def test_the_functions_equal_a_config_run_on_mpi(campaign):
    fit = hpcmdf.fit_mdf(FEH, m_v=-13.4, seed=1)
    census = hpcmdf.count_satellites(pointings=50, seed=1)
    campaign.write(seed=1, fit=FIT, census=CENSUS).run(ranks=3).expect(0)
    results = hpcmdf.load(campaign.folder)
    np.testing.assert_array_equal(results["fit"].n_brighter_than(-9), fit.n_brighter_than(-9))
    assert results["fit"].log_evidence == fit.log_evidence
    np.testing.assert_array_equal(results["census"].n_brighter_than(0), census.n_brighter_than(0))
    for result in (fit, census):
        result.save(campaign.home / "alone.h5")
        assert repr(hpcmdf.load(campaign.home / "alone.h5")[result.kind]) == repr(result)


@pytest.mark.slow
def test_every_pool_and_random_kills_give_the_same_bits(campaign):
    campaign.write(fit=FIT, queued=FIT | {"sampler": {"queue": 8, "replicas": 3}}, census=CENSUS)
    serial = campaign.serial_datasets()
    for pool in [{"workers": 2}, {"ranks": 3}, {"ranks": 5}]:
        campaign.folder = campaign.home / f"run-{len(campaign.commands)}"
        campaign.run(**pool).expect(0)
        assert datasets(campaign.archive) == serial

    campaign.folder = campaign.home / "killed"
    chance = random.Random(0)
    for pool in [{"ranks": 3}, {"workers": 2}, {"ranks": 4}]:
        before = set(campaign.checkpoints())
        run = campaign.run("--checkpoint-every", "0.01s", **pool)
        wait_until(lambda: set(campaign.checkpoints()) - before or run.process.poll() is not None)  # noqa: B023
        time.sleep(chance.uniform(0, 0.3))
        run.kill()
    assert "starts again" not in campaign.run(ranks=5).expect(0)
    assert datasets(campaign.archive) == serial


@pytest.mark.slow
@pytest.mark.parametrize("queue", [1, 8])
def test_a_nested_run_resumes_from_its_checkpoint(campaign, queue):
    campaign.write(fit=FIT | {"sampler": {"queue": queue, "replicas": 2, "steps": 5000}})
    run = campaign.run("--checkpoint-every", "0.05s", ranks=3)
    wait_until(campaign.checkpoints)
    run.kill()
    assert campaign.checkpoints()
    assert "starts again" not in campaign.run(ranks=5).expect(0)
    assert datasets(campaign.archive) == campaign.serial_datasets()


@pytest.mark.slow
def test_a_fit_with_groups_is_killed_resumed_and_reported_with_the_functions_bits(campaign):
    columns = {"feh": FEH, "groups": np.arange(200) % 3, "membership": [1, 0.75] * 100}
    rows = np.column_stack(list(columns.values()))
    np.savetxt(campaign.home / "stars.csv", rows, "%g", ",", header=",".join(columns), comments="")
    settings = {
        "m_v": -17,
        "known": {"main": {"m_v": -16, "group": 0}},
        "wrong_labels": 0.1,
        "sampler": {"replicas": 3},
    }
    stars = {"file": "stars.csv"} | {name: name for name in columns}
    campaign.write(fit={"kind": "mdf", "stars": stars, **settings})
    run = campaign.run("--checkpoint-every", "0.01s", ranks=3)
    wait_until(campaign.checkpoints)
    run.kill()
    assert not campaign.archive.exists()
    assert "starts again" not in campaign.run(workers=2).expect(0)

    resumed = hpcmdf.load(campaign.folder)["fit"]
    whole = hpcmdf.fit_mdf(**columns, **settings, seed=1)
    for name in ("galaxy_m_v", "group_counts", "known_galaxy", "origin_chances", "log_evidence"):
        np.testing.assert_array_equal(resumed.array(name), whole.array(name))
    assert "Each group" in write_report(campaign.folder).read_text()


@pytest.mark.slow
def test_a_population_fit_resumes_on_other_ranks(campaign):
    campaign.write(population={"kind": "population"})
    run = campaign.run("--checkpoint-every", "0.01s", ranks=3)
    wait_until(campaign.checkpoints)
    run.kill()
    assert "starts again" not in campaign.run(ranks=2).expect(0)
    assert datasets(campaign.archive) == campaign.serial_datasets()
