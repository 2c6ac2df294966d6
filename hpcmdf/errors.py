"""The errors that are shown to users without a traceback, and help with wording them."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the file, the key or row, and the cure."""


class RunError(RuntimeError):
    """A run could not go on, through no fault of its input."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists the names."""
    by_lower_case = {option.lower(): option for option in known}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    if nearest:
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    return f"Choose from: {', '.join(by_lower_case.values())}."
