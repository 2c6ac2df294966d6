"""The `hpcmdf` command. Each command imports what it needs, so that light ones start at once."""

import atexit
import gc
from collections.abc import Sequence
from importlib import import_module

from hpcmdf.cli.exits import exit_status
from hpcmdf.cli.parser import build_parser
from hpcmdf.cli.streams import use_utf8
from hpcmdf.engine.pools.launch import prepare_libraries


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        use_utf8()
        # The libraries hold so many objects that looking for cycles took a sixth of a report.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    options = build_parser().parse_args(arguments)
    prepare_libraries()
    module, _, function = options.command.partition(":")
    return exit_status(lambda: getattr(import_module(f"hpcmdf.cli.{module}"), function)(options))
