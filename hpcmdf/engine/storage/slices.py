"""The part of a campaign that one job owns."""

import re
from dataclasses import dataclass
from typing import Self

from hpcmdf.errors import InputError


@dataclass(frozen=True)
class Slice:
    """Every `count`th task of one stage, from `index` on. A count of 0 is the whole campaign."""

    stage: int = 0
    index: int = 0
    count: int = 0

    @classmethod
    def parse(cls, text: str) -> Self:
        if text == "all":
            return cls()
        match = re.fullmatch(r"(\d+)-(\d+)-(\d+)", text)
        if not match or int(match[2]) >= int(match[3]):
            raise InputError(
                f"{text!r} is not a slice. Write STAGE-INDEX-COUNT, counting from 0: "
                "0-2-8 is the third of 8 slices of the first stage."
            )
        return cls(*map(int, match.groups()))

    @property
    def is_whole(self) -> bool:
        return self.count == 0

    def overlaps(self, other: Self) -> bool:
        """Whether the two could own the same task: they are equal, or differ in `count`."""
        return self == other or self.count != other.count

    def __str__(self) -> str:
        return "all" if self.is_whole else f"{self.stage}-{self.index}-{self.count}"


WHOLE = Slice()
