"""How the engine's own costs grow with a campaign, from 10,000 small units to 100,000.

    python -m benchmarks.engine.campaign_size

Each unit is a toy of a few microseconds, and each task has 10. Times are CPU time of the whole
command, so they include about half a second of start-up.
"""

import os
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "tests" / "engine"))
from harness import Campaign

SIZES = (10_000, 100_000)


def cost(command):
    """CPU seconds and peak MB."""
    _, status, usage = os.wait4(command.process.pid, 0)
    assert status == 0, command.output
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure(home, units):
    walks = {"chains": units // 1000, "units": 10, "summary": False, "unit_seconds": 1e-4}
    campaign = Campaign(home).write(walks=walks | {"sweep": {"walk.width": {"from": 1, "to": 100}}})
    campaign.environment = {}
    costs = {
        "plan (`check`)": cost(campaign.start("check", campaign.config, "--quick")),
        "run": cost(campaign.run()),
        "status": cost(campaign.start("status", campaign.folder)),
        "run again": cost(campaign.run()),
        "gather": cost(campaign.start("gather", campaign.folder)),
    }
    assert campaign.status()["units_saved"] == units
    return costs, sum(path.is_file() for path in campaign.folder.rglob("*"))


def main():
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        (small, few), (large, many) = map(measure, (Path(first), Path(second)), SIZES, strict=True)
    print(f"| | {SIZES[0]:,} units | {SIZES[1]:,} units | ratio of times |\n|---|---|---|---|")
    for name in small:
        cells = [f"{seconds:.2f} s, {peak:.0f} MB" for seconds, peak in (small[name], large[name])]
        print(f"| {name} | {' | '.join(cells)} | {large[name][0] / small[name][0]:.1f} |")
    print(f"| files in the folder | {few} | {many} | |")


if __name__ == "__main__":
    main()
