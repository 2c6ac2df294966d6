"""SIGKILLs runs at random moments, and checks that nothing is lost, damaged or done twice.

    python benchmarks/kill_soak.py [KILLS]

200 kills, the default, take about ten minutes. The work is the toy analysis of the tests, whose
units sleep, checkpoint, come in rounds, need one another and drive the pool.
"""

import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

sys.path.append(str(Path(__file__).parents[1] / "tests" / "engine"))
from harness import Campaign, datasets, is_alive, wait_until

from hpcmdf.engine.storage.shards import ShardStore

POOLS = [{"workers": 1}, {"workers": 2}, {"workers": 3}, {"ranks": 2}, {"ranks": 3}, {"ranks": 4}]
WALKS = {"chains": 6, "units": 4, "walk": {"steps": 20, "pause": 0.01, "width": 2000}}
DRIVEN = {"chains": 1, "units": 2, "walk": {"steps": 20, "pause": 0.01, "queue": 4}}
HANG_SECONDS = 30


def kill_at_random(campaign, chance):
    """Returns who was killed, or None if the run ended first, and how long the rest took to end."""
    run = campaign.run("--checkpoint-every", "0.03s", **chance.choice(POOLS))
    # Most kills come during the work, and the rest during start-up or the gather.
    cue, spread = chance.choices([("Running", 1.5), ("", 0.6), ("Units:", 0.1)], [17, 2, 1])[0]
    wait_until(lambda: cue in run.output or run.process.poll() is not None)
    time.sleep(chance.uniform(0, spread))
    family = run.family()
    ranks = []
    for member in family:
        with suppress(psutil.NoSuchProcess):
            ranks += [member] * ("python" in member.name() and is_alive(member))
    if not ranks:
        if run.process.poll() is None:
            run.kill()
        return None, 0.0
    victims = "all" if chance.random() < 0.4 or len(ranks) == 1 else "one"
    began = time.monotonic()
    if victims == "all":
        run.kill()
    else:
        with suppress(psutil.NoSuchProcess):
            chance.choice(ranks).kill()
    run.process.wait(HANG_SECONDS)
    wait_until(lambda: not any(map(is_alive, family)), HANG_SECONDS)
    for sign in ("damaged", "Cannot use", "in use"):
        assert sign not in run.output, run.output
    return victims, time.monotonic() - began


def saved_units(campaign):
    store = ShardStore(campaign.folder / "shards")
    listed = set(store.units)
    assert all(store.get(name) for name in listed), "a shard is unreadable"
    return listed


def soak_one_campaign(home, chance, expected, kills, most):
    """Kill and resume until the archive appears. Returns the longest that a run took to end."""
    campaign = Campaign(home).write(walks=WALKS, driven=DRIVEN)
    saved, slowest = set(), 0.0
    while not campaign.archive.exists() and kills.total() < most:
        victims, seconds = kill_at_random(campaign, chance)
        kills.update([victims] if victims else [])
        slowest = max(slowest, seconds)
        now = saved_units(campaign)
        assert saved <= now, "a saved unit was lost"
        saved = now
    assert not campaign.archive.exists() or datasets(campaign.archive) == expected
    campaign.run().expect(0)
    assert datasets(campaign.archive) == expected
    # A unit that was computed again after it was saved would be in a second shard.
    shards = sorted(campaign.folder.glob("shards/*.shard"))
    copies = [sum(name.encode() in path.read_bytes() for path in shards) for name in saved]
    assert set(copies) <= {1}, "a saved unit was computed twice"
    return slowest


def main():
    most = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    chance, kills, endings = random.Random(0), Counter(), []
    with tempfile.TemporaryDirectory() as scratch:
        expected = Campaign(Path(scratch)).write(walks=WALKS, driven=DRIVEN).serial_datasets()
        while kills.total() < most:
            home = Path(tempfile.mkdtemp(dir=scratch))
            endings.append(soak_one_campaign(home, chance, expected, kills, most))
    print(f"{kills.total()} kills: {kills['one']} of one process, {kills['all']} of all.")
    print(f"{len(endings)} campaigns finished, each with the serial run's archive.")
    print("No saved unit was lost or computed twice, and no file was unreadable.")
    print(f"After a kill, the other processes had ended within {max(endings):.1f} s.")


if __name__ == "__main__":
    main()
