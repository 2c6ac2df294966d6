"""One worker gathers into a draft while the others compute."""

import signal

import h5py
from harness import POOLS, datasets, wait_until

from hpcmdf.engine.storage.folder import RunFolder
from hpcmdf.engine.storage.gather import FinishedWork, gather, gather_ahead

QUICK = {"chains": 1, "units": 1, "sweep": {"scale": {"from": 1, "to": 8}}}
HELD = {"chains": 1, "units": 2, "unit_seconds": 100, "summary": False}


def drafts(campaign):
    """Those that are whole. One that is being extended has a longer name."""
    paths = campaign.folder.glob("checkpoints/draft.*")
    return [path for path in paths if path.name.count(".partial") == 1]


def held_run_with_a_draft(campaign, pool):
    campaign.write(quick=QUICK, held=HELD).hold("0/0")
    run = campaign.run(**POOLS[pool])
    wait_until(lambda: drafts(campaign))
    return run


def test_the_archive_is_finished_from_the_draft(campaign):
    run = held_run_with_a_draft(campaign, "mpi")
    with drafts(campaign)[0].open("rb") as draft:
        campaign.release()
        run.expect(0)
        assert draft.read() == campaign.archive.read_bytes()  # It is the same file.
    assert datasets(campaign.archive) == campaign.serial_datasets()


def test_a_pause_leaves_no_draft(campaign):
    run = held_run_with_a_draft(campaign, "processes")
    run.process.send_signal(signal.SIGTERM)
    run.expect(75)
    assert not list(campaign.folder.rglob("*.partial"))


def test_a_draft_is_whole_or_absent_and_serves_only_its_own_attempt(campaign):
    campaign.write(walks={"file": "offset.txt"})
    (campaign.home / "offset.txt").write_text("1")
    campaign.run().expect(0)
    folder = RunFolder(campaign.folder)
    gather_ahead(folder, time_is_up=lambda: False)
    [draft] = drafts(campaign)
    stale = draft.read_bytes()
    (campaign.home / "offset.txt").write_text("2")
    campaign.run().expect(0)
    good = datasets(campaign.archive)
    draft.write_bytes(stale)  # as a frozen worker might, when it wakes
    gather(folder, from_draft=True)
    assert datasets(campaign.archive) == good

    gather_ahead(folder, time_is_up=lambda: True)
    with h5py.File(FinishedWork(folder).draft) as file:
        assert not list(file["results"])
    for shard in campaign.folder.glob("shards/*"):
        shard.unlink()
    gather_ahead(folder, time_is_up=lambda: False)
    assert not FinishedWork(folder).draft.exists()
