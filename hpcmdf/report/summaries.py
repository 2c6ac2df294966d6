"""Summarises each result, and picks and groups the summaries to keep a large report short."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from hpcmdf.archive.spec import ResultSpec
from hpcmdf.core.result import Result
from hpcmdf.loading.sweep import Sweep

type Notices = Mapping[str, Sequence[str]]
"""Cautions of one kind, each with the titles of the results that it is about."""


@dataclass(frozen=True, eq=False)
class Summary:
    """A result, with what the report says of it even if it is not shown in detail."""

    result: Result
    analysis: str
    title: str
    """The analysis's name, and the result's swept values."""
    answer: str
    cautions: Sequence[str]
    stamps: Sequence[str]
    converged: bool


def summarise(name: str, outcome: Result | Sweep) -> list[Summary]:
    """A summary of an analysis's result, or of each result of its sweep."""
    return [
        Summary(
            result,
            name,
            str(ResultSpec(name, result.kind, at, result.settings)),
            result.answer(),
            result.cautions(),
            result.stamps(),
            result.converged,
        )
        for at, result in (outcome.cases if isinstance(outcome, Sweep) else [({}, outcome)])
    ]


def most_doubtful(summaries: Sequence[Summary], most: int) -> list[Summary]:
    """At most `most` of the results, in their own order.

    Analyses take turns, so that a large sweep crowds out no other. Each puts first the results
    that did not converge, and then those with most cautions.
    """
    turns: Counter[str] = Counter()
    turn_of = {}
    for each in sorted(summaries, key=lambda each: (each.converged, -len(each.cautions))):
        turn_of[each] = turns[each.analysis]
        turns[each.analysis] += 1
    chosen = set(sorted(turn_of, key=turn_of.__getitem__)[:most])
    return [each for each in summaries if each in chosen]


def grouped(notices: Iterable[tuple[str, str]]) -> list[Notices]:
    """Group (title, text) pairs whose first sentences differ only in their numbers."""
    groups: dict[str, dict[str, list[str]]] = {}
    for title, text in notices:
        kind = re.sub(r"-?\d[\d.,]*", "", text.partition(". ")[0])
        groups.setdefault(kind, {}).setdefault(text, []).append(title)
    return list(groups.values())
