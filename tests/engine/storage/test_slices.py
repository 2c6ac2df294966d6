"""The slices of a job array, run by hand."""

from harness import datasets

import hpcmdf


def run_slices(campaign, *slices, status=0):
    for run in [campaign.run("--slice", name) for name in slices]:
        run.expect(status)


def test_slices_and_a_gather_equal_one_run(campaign):
    campaign.write(walks={"chains": 3})
    run_slices(campaign, "0-0-2")
    assert "paused; run or submit" in campaign.start("status", campaign.folder).expect(0)
    assert "wait for work" in campaign.run("--slice", "1-0-2").expect(1)
    assert {key[0] for key in campaign.counts("start")} == {"0", "2"}

    run_slices(campaign, "0-1-2")
    run_slices(campaign, "1-0-2", "1-1-2")
    assert not campaign.archive.exists()
    assert campaign.status()["analyses"]["walks"]["done"] == 4
    campaign.start("gather", campaign.folder).expect(0)
    assert datasets(campaign.archive) == campaign.serial_datasets()
    assert set(campaign.counts("start").values()) == {1}

    assert "0 computed" in campaign.run().expect(0)
    assert campaign.status()["analyses"]["walks"]["done"] == 4


def test_slices_that_ran_different_versions_of_a_step_are_not_mixed(campaign):
    campaign.write(walks={"summary": False})
    run_slices(campaign, "0-0-2")
    campaign.environment["TOY_WALK_VERSION"] = "2"
    run_slices(campaign, "0-1-2")
    assert not hpcmdf.load(campaign.folder)


def test_slices_that_read_different_data_are_not_mixed(campaign):
    data = campaign.home / "offset.txt"
    campaign.write(walks={"file": data.name, "summary": False})
    for offset, name in [("1", "0-0-2"), ("2", "0-1-2")]:
        data.write_text(offset)
        run_slices(campaign, name)
    assert "0 of 1" in campaign.start("gather", campaign.folder, "--strict").expect(1)
    assert not hpcmdf.load(campaign.folder)
    run_slices(campaign, "0-0-2")
    campaign.start("gather", campaign.folder).expect(0)
    assert datasets(campaign.archive) == campaign.serial_datasets()
