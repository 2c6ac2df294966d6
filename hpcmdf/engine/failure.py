"""What went wrong in a unit, as plain text that can cross processes and be saved."""

import traceback
from dataclasses import dataclass
from typing import Self

from hpcmdf.errors import InputError


class RunError(RuntimeError):
    """A run could not go on, through no fault of its input."""


@dataclass(frozen=True)
class Failure:
    where: str
    message: str
    traceback: str
    bad_input: bool

    @classmethod
    def of(cls, error: BaseException, where: str) -> Self:
        if isinstance(error, InputError):
            return cls(where, str(error), "", bad_input=True)
        trace = "".join(traceback.format_exception(error))
        return cls(where, f"{type(error).__name__}: {error}", trace, bad_input=False)

    def __str__(self) -> str:
        return self.message if self.bad_input else f"{self.where} failed with {self.message}"

    def as_error(self) -> Exception:
        if self.bad_input:
            return InputError(self.message)
        error = RunError(str(self))
        error.add_note(self.traceback)
        return error
