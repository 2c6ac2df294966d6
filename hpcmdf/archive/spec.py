"""`ResultSpec`, which identifies one result of a campaign in plans, archives and messages."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ResultSpec:
    """One result's name, kind and settings, as plain values."""

    name: str
    kind: str
    at: Mapping[str, Any]
    """The value that each swept setting has for this result. It is empty outside a sweep."""
    settings: Mapping[str, Any]

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> ResultSpec:
        """Make one from a stored record, which may hold other fields too."""
        return cls(record["name"], record["kind"], record["at"], record["settings"])

    def __str__(self) -> str:
        return f"{self.name} ({swept_text(self.at)})" if self.at else self.name


def swept_text(at: Mapping[str, Any]) -> str:
    """Return swept values as text, such as "shape=gaussian, m_v=-9"."""
    return ", ".join(f"{key}={value}" for key, value in at.items())
