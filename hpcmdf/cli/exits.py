"""Turns errors into messages and exit statuses."""

import os
import signal
import sys
from collections.abc import Callable

from hpcmdf.errors import InputError, RunError


def exit_status(command: Callable[[], int]) -> int:
    """Run a command. An error that the user can act on is printed with no traceback."""
    try:
        status = command()
        print(end="", flush=True)
        return status
    except BrokenPipeError:  # as in `hpcmdf check | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (InputError, RunError, OSError) as error:
        print(f"hpcmdf: {error}", file=sys.stderr, flush=True)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
