"""What identifies one result of a campaign."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ResultSpec:
    """Says, in plain values, which result this is."""

    name: str
    kind: str
    at: Mapping[str, Any]
    """Its swept values; empty outside a sweep."""
    settings: Mapping[str, Any]

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> ResultSpec:
        """From a stored record that holds its fields among others."""
        return cls(record["name"], record["kind"], record["at"], record["settings"])

    def __str__(self) -> str:
        return f"{self.name} ({swept_text(self.at)})" if self.at else self.name


def swept_text(at: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in at.items())
