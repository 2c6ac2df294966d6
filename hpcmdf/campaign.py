"""Turns settings into the cases that the engine computes."""

from collections.abc import Mapping
from typing import Any

from hpcmdf.analyses import analysis_of
from hpcmdf.engine.plan import Case, Heading
from hpcmdf.settings import Settings


def case_of(name: str, kind: str, settings: Settings, at: Mapping[str, Any]) -> Case:
    heading = Heading(name, kind, at, settings.model_dump(mode="json"))
    return Case(heading, analysis_of(kind).plan(settings))
