"""The hpcmdf command, with the toy analysis as one more kind."""

import os
import sys

from hpcmdf.cli import main
from hpcmdf.core.kinds import KINDS

KINDS["toy"] = "toy:ANALYSIS"


def hold_in_mid_gather():
    """Each process fills its first block of the archive, and then waits at the gate."""
    import toy

    from hpcmdf.archive import writing as archive

    fill = archive.fill

    def held_fill(file, blocks):
        blocks = list(blocks)
        fill(file, blocks[:1])
        toy.log(f"fill {len(blocks)}")
        toy.hold(None, "gather", None)
        fill(file, blocks[1:])

    archive.fill = held_fill


if __name__ == "__main__":
    if os.environ.get("TOY_HOLD") == "gather":
        hold_in_mid_gather()
    if "TOY_SILENT_SECONDS" in os.environ:
        from hpcmdf.engine.pools import base

        base.SILENT_SECONDS = float(os.environ["TOY_SILENT_SECONDS"])
        base.HEARTBEAT_SECONDS = base.SILENT_SECONDS / 10
    sys.exit(main())
