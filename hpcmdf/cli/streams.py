"""Keeps a terminal, a locale or a broken log from stopping a command."""

import io
import os
import sys
from typing import Any


def use_utf8() -> None:
    """Read file names and write output as UTF-8, which is the default from Python 3.15.

    The encoding of file names is fixed when Python starts. If it is ASCII, this restarts the same
    command in UTF-8 mode and does not return, so call it before doing any work.
    """
    if sys.getfilesystemencoding() == "ascii":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")


class _LossyFile(io.FileIO):
    """A file that drops whatever it cannot write, and reports that the write succeeded."""

    def write(self, data: Any, /) -> int:
        try:
            # A non-blocking stream that is full returns None.
            return super().write(data) or len(data)
        except OSError:
            return len(data)


def ignore_output_errors() -> None:
    """Make stdout and stderr drop what they cannot write, so that a full log stops no run."""
    for name, number in [("stdout", 1), ("stderr", 2)]:
        stream = getattr(sys, name)
        if stream is None:  # It was closed, and a file opened later must not take its number.
            os.dup2(os.open(os.devnull, os.O_WRONLY), number)
            os.set_inheritable(number, True)
        # A stream that the caller has replaced, as a test does, is left alone.
        if stream is getattr(sys, f"__{name}__"):
            file = io.BufferedWriter(_LossyFile(number, "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(file, "utf-8", "replace", line_buffering=True))
