"""Read YAML into plain values that remember their lines.

PyYAML only parses. Values are built here, by YAML 1.2's rules, because its own would make 43200
of `12:00:00`, text of `1e12` and false of `no`, and would let the last of two equal keys win.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from hpcmdf.core.setting_errors import Keys, dotted
from hpcmdf.core.settings import Settings, validate
from hpcmdf.errors import InputError

MAX_BYTES = 4 * 2**20
MAX_VALUES = 300_000
MAX_DEPTH = 30

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?(0|[1-9](_?\d){0,40})")
_REAL = re.compile(r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)")
_ADVICE = {
    r"\\t": "Indent with spaces, not tabs.",
    "mapping values are not allowed": "Check the indentation, and the space after each colon.",
    "expected ',' or|found character|undefined alias": "Put quotes round text that holds "
    "brackets or other signs, and close every bracket.",
    "escape": "Put single quotes round text that holds a backslash.",
    "": "Check the indentation, colons and quotes on this line and the one above.",
}


@dataclass(frozen=True)
class Document:
    """A YAML file that holds a mapping."""

    path: Path
    values: dict[str, Any]
    lines: Mapping[Keys, int]
    blanks: Sequence[Keys]
    """Keys with nothing after them, whose value is None as for `null`."""

    def validate[SomeSettings: Settings](
        self, model: type[SomeSettings], values: Mapping[str, Any], at: Keys = ()
    ) -> SomeSettings:
        """Settings from the `values` that were written under the keys `at`."""
        folder = self.path.absolute().parent
        return validate(model, values, folder, lambda keys: self.place((*at, *keys)))

    def error(self, keys: Keys, text: str) -> InputError:
        return InputError(f"{self.place(keys)}: {text}")

    def place(self, keys: Keys) -> str:
        """The file, the line and the key."""
        line = self.line(keys)
        return ", ".join(
            filter(None, [str(self.path), f"line {line}" if line else "", dotted(keys)])
        )

    def line(self, keys: Keys) -> int | None:
        """The line of these keys or, if they were not written, of the block that lacks them."""
        while keys and keys not in self.lines:
            keys = keys[:-1]
        return self.lines.get(keys)


def read_yaml(path: str | Path) -> Document:
    path = Path(path)
    root = _parse(path, _read_text(path))
    if not isinstance(root, yaml.MappingNode):
        found = "is empty" if root is None else "is not a YAML file of settings"
        raise InputError(f"{path} {found}. It should hold lines of `key: value`.")
    builder = _Builder(path)
    return Document(path, builder.build(root, ()), builder.lines, builder.blanks)


def _read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as YAML in UTF-8.") from None
    if len(text) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a YAML file.")
    # Text copied from a web page is often spaced with these.
    return text.replace("\N{NO-BREAK SPACE}", " ")


def _parse(path: Path, text: str) -> yaml.Node | None:
    try:
        return yaml.compose(text, Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        problem = ", ".join(filter(None, [error.context, error.problem]))
        mark = error.problem_mark
        if error.context_mark and re.search("stream|simple key", problem):
            mark = error.context_mark
        advice = next(text for cause, text in _ADVICE.items() if re.search(cause, problem))
        raise InputError(
            f"{path}, line {mark.line + 1 if mark else 1}: {problem}. {advice}"
        ) from None
    except yaml.YAMLError:
        raise InputError(f"{path} holds control characters. Save it as YAML in UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path} is nested more than {MAX_DEPTH} deep.") from None


class _Builder:
    """Turns nodes into values, with a copy for each alias."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: dict[Keys, int] = {}
        self.blanks: list[Keys] = []
        self.count = 0

    def build(self, node: yaml.Node, keys: Keys) -> Any:
        self._count(node, len(keys))
        if not node.tag.endswith((":str", ":seq", ":map")):
            raise self._error(node, f"the tag {node.tag} is not supported. Write a plain value.")
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node)
        if isinstance(node, yaml.SequenceNode):
            return [self._item(item, item, (*keys, i)) for i, item in enumerate(node.value)]
        pairs = self._pairs(node, len(keys))
        return {name: self._item(*pair, (*keys, name)) for name, pair in pairs.items()}

    def _item(self, start: yaml.Node, node: yaml.Node, keys: Keys) -> Any:
        self.lines[keys] = _line(start)
        if node.value == "" and not getattr(node, "style", None):
            self.blanks.append(keys)
        return self.build(node, keys)

    def _pairs(self, node: yaml.Node, depth: int) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """A mapping's own keys and values, over those that it merges with `<<`."""
        if not isinstance(node, yaml.MappingNode):
            raise self._error(node, "`<<` can only merge a block of `key: value` settings.")
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            self._count(key, depth)
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, 'a key in brackets needs quotes, as in "[Fe/H]".')
            if key.value in own:
                first = _line(own[key.value][0])
                raise self._error(key, f"{key.value!r} is already set on line {first}. Keep one.")
            own[key.value] = (key, value)
        if "<<" not in own:
            return own
        merged = own.pop("<<")[1]
        for parent in merged.value if isinstance(merged, yaml.SequenceNode) else [merged]:
            self._count(parent, depth)
            own = self._pairs(parent, depth + 1) | own
        return own

    def _scalar(self, node: yaml.ScalarNode) -> Any:
        if node.style:
            return node.value
        if re.fullmatch("[\u201c\u201d\u2018].*[\u201d\u2019]", node.value):
            raise self._error(node, f'{node.value} has curly quotes. Type straight ones: ".')
        if node.value.lower() in _WORDS:
            return _WORDS[node.value.lower()]
        number = re.sub("[\N{MINUS SIGN}\N{EN DASH}]", "-", node.value)
        if _INTEGER.fullmatch(number):
            return int(number)
        return float(number) if _REAL.fullmatch(number) else node.value

    def _count(self, node: yaml.Node, depth: int) -> None:
        self.count += 1
        if depth > MAX_DEPTH:
            raise self._error(node, f"is nested more than {MAX_DEPTH} deep, or is its own alias.")
        if self.count > MAX_VALUES:
            raise self._error(
                node, f"with its aliases written out, the file has over {MAX_VALUES:,} values."
            )

    def _error(self, node: yaml.Node, text: str) -> InputError:
        return InputError(f"{self.path}, line {_line(node)}: {text}")


def _line(node: yaml.Node) -> int:
    return node.start_mark.line + 1
