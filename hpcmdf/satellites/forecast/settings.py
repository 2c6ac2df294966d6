"""The `forecast` setting, which the census and the population fit both take."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from hpcmdf.core.settings import OneOrMany
from hpcmdf.satellites.surveys.survey import MOST_SURVEYS, Survey


def _named_apart(surveys: tuple[Survey, ...]) -> tuple[Survey, ...]:
    names = [survey.name.lower() for survey in surveys]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two surveys are named {repeated[0]!r}; give each its own name")
    return surveys


PlannedSurveys = Annotated[
    tuple[Survey, ...],
    Field(max_length=MOST_SURVEYS),
    OneOrMany,
    BeforeValidator(lambda value: () if value is None else value),
    AfterValidator(_named_apart),
]
