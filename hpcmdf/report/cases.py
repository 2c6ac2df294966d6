"""A campaign's results as the report sees them, and how it keeps a thousand of them readable."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from hpcmdf.archive.spec import ResultSpec
from hpcmdf.core.result import Result
from hpcmdf.loading.sweep import Sweep

Notices = Mapping[str, Sequence[str]]
"""Texts that open alike, numbers aside, each with the titles of the results it is about."""


@dataclass(frozen=True, eq=False)
class Case:
    """A result, and what it is called."""

    heading: ResultSpec
    result: Result

    @property
    def title(self) -> str:
        return str(self.heading)

    @cached_property
    def converged(self) -> bool:
        return self.result.converged

    @cached_property
    def cautions(self) -> list[str]:
        return self.result.cautions()


def cases_of(name: str, outcome: Result | Sweep) -> list[Case]:
    pairs = outcome.cases if isinstance(outcome, Sweep) else [({}, outcome)]
    return [
        Case(ResultSpec(name, result.kind, at, result.settings), result) for at, result in pairs
    ]


def most_in_need_of_a_look(cases: Sequence[Case], most: int) -> list[Case]:
    """At most `most` cases, in their own order.

    Analyses take turns, so that a large sweep crowds out no other. Each puts first the cases that
    did not converge, and then those with most cautions.
    """
    turns: Counter[str] = Counter()
    turn_of = {}
    for case in sorted(cases, key=lambda case: (case.converged, -len(case.cautions))):
        turn_of[case] = turns[case.heading.name]
        turns[case.heading.name] += 1
    chosen = set(sorted(turn_of, key=turn_of.__getitem__)[:most])
    return [case for case in cases if case in chosen]


def grouped(notices: Iterable[tuple[str, str]]) -> list[Notices]:
    """(title, text) pairs, gathered so that each kind of notice is read once."""
    groups: dict[str, dict[str, list[str]]] = {}
    for title, text in notices:
        kind = re.sub(r"-?\d[\d.,]*", "", text.partition(". ")[0])
        groups.setdefault(kind, {}).setdefault(text, []).append(title)
    return list(groups.values())
