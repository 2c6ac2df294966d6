"""The `hpcmdf` command. Each command imports what it needs, so that light ones start at once."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from importlib import import_module

from hpcmdf.cli.parser import build_parser
from hpcmdf.engine.pools.launch import prepare_libraries
from hpcmdf.errors import InputError, RunError


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    prepare_libraries()
    module, _, function = options.command.partition(":")
    return exit_status(lambda: getattr(import_module(f"hpcmdf.cli.{module}"), function)(options))


def exit_status(command: Callable[[], int]) -> int:
    """Run a command. An error that the user can act on is printed with no traceback."""
    try:
        status = command()
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as in `hpcmdf check | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (InputError, RunError, OSError) as error:
        print(f"hpcmdf: {error}", file=sys.stderr, flush=True)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
