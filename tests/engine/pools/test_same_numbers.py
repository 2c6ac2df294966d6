"""Results do not depend on the pool, or on where a run was killed."""

import numpy as np
import pytest
from harness import datasets, wait_until

import hpcmdf
from hpcmdf.api import compute

DRIVEN = {"chains": 1, "units": 2, "walk": {"queue": 8}}  # one unit at a time


def test_every_pool_gives_the_same_archive_and_uses_every_worker(campaign):
    campaign.write(plain={"chains": 5}, driven=DRIVEN)
    serial = campaign.serial_datasets()
    for workers, pool in [(2, {"workers": 2}), (2, {"ranks": 3}), (4, {"ranks": 5})]:
        campaign.folder = campaign.home / f"run-{len(campaign.commands)}"
        campaign.environment["TOY_LOG"] = f"{campaign.folder}.log"
        campaign.run(**pool).expect(0)
        assert datasets(campaign.archive) == serial
        assert len({process for _, process in campaign.events("stride")}) >= workers


def test_units_that_could_drive_the_pool_go_whole_to_workers_if_there_is_one_for_each(campaign):
    campaign.write(driven=DRIVEN | {"units": 3}).run(ranks=3).expect(0)
    place = dict(campaign.events("start"))
    assert len(set(place.values())) == 3  # The last round's one unit is the dispatcher's.


@pytest.mark.parametrize("workers", [1, 2])
def test_the_python_function_equals_the_config_run(campaign, workers):
    campaign.write(seed=7, any_name=DRIVEN).run().expect(0)
    stored = hpcmdf.load(campaign.folder)["any_name"]
    direct = compute("toy", DRIVEN, seed=7, workers=workers)
    assert direct.settings == stored.settings
    assert set(direct.data) == set(stored.data)
    for name, array in direct.data.items():
        np.testing.assert_array_equal(array[...], stored.data[name][...], strict=True)
    assert compute("toy", DRIVEN, seed=8).row() != stored.row()


@pytest.mark.parametrize("queue", [0, 8])
def test_a_killed_run_resumes_on_other_ranks_and_repeats_nothing(campaign, queue):
    campaign.write(walks={"chains": 3, "walk": {"queue": queue}}).hold("1/1")
    run = campaign.run("--checkpoint-every", "0.01s", ranks=3)
    wait_until(lambda: campaign.events("checkpointed") and "1/0" in campaign.saved_keys())
    run.kill()
    saved = campaign.saved_keys()
    assert campaign.status()["state"] == "paused"

    campaign.release()
    campaign.run(ranks=5 if queue else 2).expect(0)
    assert datasets(campaign.archive) == campaign.serial_datasets()
    started, resumed = campaign.counts("start"), campaign.counts("resume")
    assert all((started[key], resumed[key]) == (1, 0) for key in saved)
    assert (started["1/1"], resumed["1/1"]) == (1, 1)
    assert not campaign.checkpoints()


def test_units_that_results_share_are_computed_once(campaign):
    campaign.write(one={}, two={"sweep": {"scale": [1, 2, 3]}}).run(workers=2).expect(0)
    assert set(campaign.counts("start").values()) == {1}
    assert len(campaign.events("summarise")) == 3


def test_one_rank_reads_an_input_and_only_once(campaign):
    (campaign.home / "offset.txt").write_text("1")
    campaign.write(walks={"file": "offset.txt", "chains": 4}).run(ranks=3).expect(0)
    assert len(campaign.events("read")) == 1
