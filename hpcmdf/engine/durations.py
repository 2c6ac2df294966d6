"""Lengths of time, as people type and read them."""

import re

from hpcmdf.errors import InputError

UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"(\d+\.?\d*|\.\d+)\s*(days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s)\s*"


def parse_duration(written: object) -> float:
    """Return the seconds in a text such as "90s", "2h" or "1-12:00:00".

    A bare number and "12:00" are refused, because programs disagree on what they mean.
    """
    text = str(written).strip().lower()
    seconds = 0.0
    if clock := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)", text):
        parts = zip(clock.groups(), UNITS.values(), strict=True)
        seconds = sum(int(count or 0) * size for count, size in parts)
    elif re.fullmatch(f"({_PART})+", text):
        seconds = sum(float(count) * UNITS[unit[0]] for count, unit in re.findall(_PART, text))
    if not 0 < seconds <= 3650 * UNITS["d"]:
        raise InputError(f"{written!r} is not a length of time. Write 90s, 45m, 2h or 1-12:00:00.")
    return seconds


def duration(seconds: float) -> str:
    """Return a length of time as text, such as "45 s" or "2.5 h"."""
    for name, size in [("days", UNITS["d"]), ("h", UNITS["h"]), ("min", UNITS["m"])]:
        if seconds >= 2 * size:
            return f"{seconds / size:.{int(seconds < 10 * size)}f} {name}"
    return f"{seconds:.{int(seconds < 10)}f} s"
