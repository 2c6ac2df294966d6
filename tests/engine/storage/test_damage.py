"""Damage is found, and only the work that it touched is done again."""

import pickle
import random
import shutil

import h5py
import numpy as np
import pytest
from harness import datasets, wait_until

import hpcmdf
from hpcmdf.engine.pools.batches import Batch, Request, compute_batch
from hpcmdf.engine.storage.checkpoints import CheckpointOptions, CheckpointSlot
from hpcmdf.engine.storage.shards import ShardStore


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x10
    path.write_bytes(data)


def test_a_flipped_bit_costs_one_unit_and_never_reaches_the_archive(campaign):
    campaign.write(walks={}).run().expect(0)
    good = datasets(campaign.archive)
    flip(min(campaign.folder.glob("shards/*")), 3)
    assert "is damaged" in campaign.start("gather", campaign.folder).expect(1)
    assert datasets(campaign.archive) == good

    assert "1 of its units will be redone" in campaign.run().expect(0)
    assert campaign.counts("start").total() == 7
    assert datasets(campaign.archive) == good
    assert "damaged" not in campaign.run().expect(0)


def test_a_truncated_shard_costs_only_its_own_units(campaign):
    campaign.write(walks={"chains": 1}).run().expect(0)
    early = list(campaign.folder.glob("shards/*"))
    campaign.write(walks={"chains": 2}).run().expect(0)
    good = datasets(campaign.archive)
    for shard in early:
        shard.write_bytes(shard.read_bytes()[:-5])
    assert "is damaged" in campaign.run().expect(0)
    assert {(key[0], count) for key, count in campaign.counts("start").items()} == {
        ("0", 2),
        ("1", 1),
    }
    assert datasets(campaign.archive) == good


def test_no_damage_to_a_shard_gives_wrong_numbers(tmp_path):
    units = {
        "scalar": {"x": np.array(2.5), "empty": np.zeros((0, 3))},
        "mixed": {"text": np.array([b"ab", b"c"]), "flags": np.eye(3, dtype=bool)},
    }
    store = ShardStore(tmp_path)
    for name, arrays in units.items():
        store[name] = arrays
    store.save()
    [shard] = tmp_path.iterdir()
    whole = shard.read_bytes()
    assert all(ShardStore(tmp_path).get(name) for name in units)
    for offset in range(len(whole)):
        shard.write_bytes(whole)
        flip(shard, offset)
        store = ShardStore(tmp_path)
        kept = {name: store.get(name) for name in units if store.get(name)}
        assert len(kept) < len(units)
        for name, unit in kept.items():
            for key, array in units[name].items():
                np.testing.assert_array_equal(unit[key], array, strict=True)


def test_all_but_the_shards_can_be_rebuilt(campaign):
    campaign.write(walks={}).run().expect(0)
    good = datasets(campaign.archive)
    for path in campaign.folder.rglob("*"):
        if path.is_file() and path.suffix != ".shard":
            path.write_bytes(random.Random(0).randbytes(300))
    with pytest.raises(hpcmdf.InputError, match="not a readable archive"):
        hpcmdf.load(campaign.folder)
    assert "0 computed" in campaign.run().expect(0)
    assert datasets(campaign.archive) == good


def test_gather_keeps_the_archive_when_the_shards_are_gone(campaign):
    campaign.write(walks={}).run().expect(0)
    shutil.rmtree(campaign.folder / "shards")
    assert "missing" in campaign.start("gather", campaign.folder).expect(1)
    assert hpcmdf.load(campaign.folder)["walks"].answer() == "6 walks."


def test_a_damaged_archive_is_refused_wherever_the_damage_is(campaign):
    campaign.write(walks={}).run().expect(0)
    whole = campaign.archive.read_bytes()
    for offset in range(0, len(whole) - 12, 97):
        campaign.archive.write_bytes(whole)
        flip(campaign.archive, offset)
        with pytest.raises(hpcmdf.InputError, match="not a readable archive"):
            hpcmdf.load(campaign.archive)
    campaign.archive.write_bytes(whole[: len(whole) // 2])
    assert "`hpcmdf gather` writes it" in campaign.start("report", campaign.folder).expect(2)


def test_an_archive_that_its_owner_has_annotated_still_opens(campaign):
    campaign.write(walks={}).run().expect(0)
    with h5py.File(campaign.archive, "r+") as file:
        file.attrs["note"] = "mine"
        file["results/walks/total"][()] = 7
    assert hpcmdf.load(campaign.archive)["walks"].row()["total"] == 7


def test_a_damaged_checkpoint_costs_only_its_unit(campaign):
    campaign.write(walks={}).hold("1/0")
    run = campaign.run("--checkpoint-every", "0.3s")
    wait_until(lambda: campaign.events("checkpointed") and "0/1" in campaign.saved_keys())
    run.kill()
    for checkpoint in campaign.checkpoints():
        flip(checkpoint, -9)
    campaign.release()
    assert "Its unit starts again" in campaign.run().expect(0)
    assert (campaign.counts("start")["1/0"], campaign.counts("start")["0/1"]) == (2, 1)
    assert datasets(campaign.archive) == campaign.serial_datasets()


def test_a_kill_during_a_checkpoint_leaves_the_one_before(tmp_path, monkeypatch):
    rules = CheckpointOptions(tmp_path, "software")
    CheckpointSlot(rules, "unit").save(lambda: "earlier")

    def killed(*arguments, **options):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("os.fsync", killed)
        patch.setattr("pathlib.Path.unlink", killed)
        CheckpointSlot(rules, "unit").save(lambda: "later")
    assert len(list(tmp_path.iterdir())) == 2
    assert CheckpointSlot(rules, "unit").restore() == "earlier"


def test_a_checkpoint_of_other_versions_is_not_even_unpickled(tmp_path, monkeypatch):
    CheckpointSlot(CheckpointOptions(tmp_path, "old"), "unit").save(lambda: "state")
    loaded = []
    monkeypatch.setattr(pickle, "loads", loaded.append)
    assert CheckpointSlot(CheckpointOptions(tmp_path, "new"), "unit").restore() is None
    assert not loaded


def test_a_unit_that_chokes_on_its_checkpoint_starts_again(tmp_path):
    rules = CheckpointOptions(tmp_path, "software")
    CheckpointSlot(rules, "unit").save(lambda: "not a number")
    request = Request("unit", "key", lambda context: {"x": 1 + (context.restore() or 0)}, (), [])
    [reply] = compute_batch(Batch([request], 0, rules, 1.0), lambda: False)
    assert (reply.failure, reply.arrays["x"]) == (None, 1)
