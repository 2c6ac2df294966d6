"""Rewrite the reference in config.md from the settings: python docs/generate_config.py"""

import inspect
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from hpcmdf.config.config_file import TopLevel
from hpcmdf.core.kinds import KINDS, analysis_of
from hpcmdf.engine.slurm.site import Resources
from hpcmdf.io.tables import TableFile
from hpcmdf.io.tables.table_file import Value
from hpcmdf.mdf.stars.sources import StarArrays

PAGE = Path(__file__).with_name("config.md")
MARKER = "<!-- The rest of this page is written by `python docs/generate_config.py`. -->"

PLAIN_TYPES = {bool: "true or false", int: "integer", float: "number", str: "text", Path: "path"}
SIGNS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}


class Reference:
    """Describes each block of settings once, under the first kind that uses it."""

    def __init__(self) -> None:
        self.titles: dict[type[BaseModel], str] = {}
        self.waiting: list[type[BaseModel]] = []

    def chapter(self, title: str, model: type[BaseModel]) -> Iterator[str]:
        yield from self.block(f"## {title}", model)
        while self.waiting:
            inner = self.waiting.pop(0)
            yield from self.block(f"### {self.titles[inner]}", inner)

    def block(self, heading: str, model: type[BaseModel]) -> Iterator[str]:
        yield from [heading, "", inspect.cleandoc(model.__doc__ or ""), ""]
        fields = dict(model.model_fields)
        if issubclass(model, TableFile) and model is not TableFile:
            yield from [f"It also takes the keys of any {self.link(TableFile)}.", ""]
            for name, shared in TableFile.model_fields.items():
                if (fields[name].description, fields[name].default) == (
                    shared.description,
                    shared.default,
                ):
                    del fields[name]
        yield from ["| Key | Value | Default | Meaning |", "|---|---|---|---|"]
        for name, field in sorted(fields.items(), key=lambda item: not item[1].is_required()):
            value = self.describe(field.annotation, field.metadata)
            meaning = " ".join((field.description or "").split())
            cells = [f"`{field.alias or name}`", value, default_of(field), meaning]
            yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
        yield ""

    def describe(self, annotation: Any, limits: Sequence[Any] = ()) -> str:
        origin, inner = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            return self.describe(inner[0], [*limits, *inner[1:]])
        if origin in (Union, UnionType):
            kinds = [self.describe(each, limits) for each in inner if each is not NoneType]
            if set(get_args(Value)) <= set(inner):
                kinds[: len(get_args(Value))] = ["value"]
            return ", or ".join(dict.fromkeys(filter(None, kinds)))
        if origin is Literal:
            return ", ".join(f"`{choice}`" for choice in inner)
        if origin in (tuple, list):
            if len(inner) > 1 and inner[1] is not ...:
                return f"[{', '.join(map(self.describe, inner))}]"
            return f"[{self.describe(inner[0])}, ...]"
        if origin is dict:
            is_raw = Any in (inner[1], *get_args(inner[1]))
            return "block" if is_raw else f"by name: {self.describe(inner[1])}"
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            return "" if annotation is StarArrays else self.link(annotation)  # Python only.
        return " ".join(filter(None, [PLAIN_TYPES.get(annotation, "any"), bounds(limits)]))

    def link(self, model: type[BaseModel]) -> str:
        if model not in self.titles:
            title = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", model.__name__).capitalize()
            if title in self.titles.values():
                title += f" of {model.__module__.split('.')[1]}"
            self.titles[model] = title
            self.waiting.append(model)
        title = self.titles[model].lower()
        return f"[{title}](#{title.replace(' ', '-')})"


def bounds(limits: Sequence[Any]) -> str:
    flat = [each for limit in limits for each in getattr(limit, "metadata", [limit])]
    return ", ".join(
        f"{sign} {getattr(limit, key):g}"
        for key, sign in SIGNS.items()
        for limit in flat
        if hasattr(limit, key)
    )


def default_of(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if isinstance(value, BaseModel):
        value = value.model_dump(mode="json", exclude_defaults=True)
    if value is None or value in ((), [], {}):
        return ""
    if isinstance(value, float):
        return f"`{value:g}`"
    text = json.dumps(value, default=lambda block: block.model_dump(exclude_defaults=True))
    return "`" + text.replace('"', "") + "`"


def page() -> str:
    """The page as it should be."""
    reference = Reference()
    lines = [PAGE.read_text(encoding="utf-8").partition(MARKER)[0] + MARKER, ""]
    lines += reference.chapter("Top level", TopLevel)
    lines += reference.chapter("resources", Resources)
    for kind in KINDS:
        lines += reference.chapter(f"kind: {kind}", analysis_of(kind).settings)
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
