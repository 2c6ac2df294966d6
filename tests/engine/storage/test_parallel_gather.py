"""Gathers on several ranks. Those marked `mpio` need the h5py of environment.yml."""

import os
import signal

import h5py
import pytest
from harness import datasets, is_alive, wait_until

needs_mpio = [
    pytest.mark.mpio,
    pytest.mark.skipif(not h5py.get_config().mpi, reason="this h5py has no MPI"),
]


def with_mpio(test):
    return needs_mpio[0](needs_mpio[1](test))


@pytest.mark.skipif(h5py.get_config().mpi, reason="this h5py has MPI")
def test_without_mpio_one_rank_gathers_and_says_so(campaign):
    assert "one process (this h5py has no MPI)" in campaign.write(walks={}).run(ranks=2).expect(0)


@with_mpio
def test_each_rank_writes_its_own_slices_of_one_dataset(campaign):
    campaign.write(walks={"units": 10, "walk": {"width": 250_000, "steps": 1}}).hold("gather")
    campaign.release()
    assert "parallel HDF5 (mpio, 4 ranks)" in campaign.run(ranks=4).expect(0)
    assert [blocks for blocks, _ in campaign.events("fill")] == ["2"] * 4
    assert datasets(campaign.archive) == campaign.serial_datasets()


@with_mpio
def test_ranks_with_nothing_to_write_do_not_hang_the_rest(campaign):
    campaign.write(walks={"summary": False}).run().expect(0)
    serial = datasets(campaign.archive)
    campaign.hold("gather")
    campaign.release()
    assert "mpio, 5 ranks" in campaign.start("gather", campaign.folder, ranks=5).expect(0)
    assert campaign.counts("fill") == {"1": 2, "0": 3}
    assert datasets(campaign.archive) == serial


@with_mpio
def test_damage_that_one_rank_finds_ends_them_all(campaign):
    campaign.write(walks={}).run().expect(0)
    good = campaign.archive.read_bytes()
    with min(campaign.folder.glob("shards/*")).open("r+b") as shard:
        shard.write(b"damage")
    assert "is damaged" in campaign.start("gather", campaign.folder, ranks=3).expect(1)
    assert campaign.archive.read_bytes() == good


@pytest.mark.parametrize("ranks", [0, pytest.param(3, marks=needs_mpio)])
def test_the_last_good_archive_survives_a_kill_in_mid_gather(campaign, ranks):
    campaign.write(walks={}).run().expect(0)
    good = campaign.archive.read_bytes()
    campaign.write(walks={"chains": 3}).hold("gather")
    run = campaign.run(ranks=ranks)
    wait_until(lambda: len(campaign.events("fill")) == max(ranks, 1))
    family = run.family()
    os.kill(campaign.events("fill")[-1][1], signal.SIGKILL)
    assert run.process.wait(60) != 0
    wait_until(lambda: not any(map(is_alive, family)))
    assert campaign.archive.read_bytes() == good
    assert list(campaign.folder.glob("*.partial"))

    campaign.release()
    assert "0 computed" in campaign.run(ranks=ranks).expect(0)
    assert datasets(campaign.archive) == campaign.serial_datasets()
    assert not list(campaign.folder.glob("*.partial"))
