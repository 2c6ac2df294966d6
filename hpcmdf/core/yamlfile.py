"""Reads a YAML file into plain values, and remembers the line of each for error messages.

PyYAML's own rules for scalars are replaced, because they would make 43200 of `12:00:00`, text of
`1e12` and false of `no`. It would also let the last of two equal keys win in silence.
"""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from hpcmdf.core.setting_errors import Keys, dotted
from hpcmdf.core.settings import DottedThousands, Settings, validate
from hpcmdf.errors import InputError

MAX_BYTES = 4 * 2**20
MAX_VALUES = 300_000
"""Values are counted with aliases written out, since a small file can expand without bound."""
MAX_DEPTH = 30

_TEXT, _MERGE = "tag:yaml.org,2002:str", "tag:yaml.org,2002:merge"
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?(0|[1-9](_?\d){0,40})")
_REAL = re.compile(r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)")
# The first pattern that matches PyYAML's message gives the advice. The last matches any message.
_ADVICE = {
    r"\\t": "Indent with spaces, not tabs.",
    "mapping values are not allowed": "Check the indentation, and the space after each colon.",
    "expected ',' or|found character|undefined alias": "Put quotes round text that holds "
    "brackets or other signs, and close every bracket.",
    "for merging": "`<<` can only merge a block of `key: value` settings.",
    "escape": "Put single quotes round text that holds a backslash.",
    "": "Check the indentation, colons and quotes on this line and the one above.",
}


@dataclass(frozen=True)
class Document:
    """Settings as the user wrote them: in a YAML file or, with no path, in a Python call."""

    values: dict[str, Any]
    path: Path | None = None
    text: str = ""
    lines: Mapping[Keys, int] = field(default_factory=dict)
    blanks: Sequence[Keys] = ()
    """The keys that have nothing after them. Their value is None, just as if they said `null`."""

    def validate[SomeSettings: Settings](
        self, model: type[SomeSettings], values: Mapping[str, Any], at: Keys = ()
    ) -> SomeSettings:
        """Validate `values`. Errors point to the place in the document that the keys `at` name."""
        folder = self.path.absolute().parent if self.path else None
        return validate(model, values, folder, lambda keys: self.place((*at, *keys)))

    def error(self, keys: Keys, text: str) -> InputError:
        return InputError(f"{self.place(keys)}: {text}")

    def place(self, keys: Keys) -> str:
        """Return the file, line and dotted key with which an error message starts."""
        line = self.line(keys)
        parts = [str(self.path or ""), f"line {line}" if line else "", dotted(keys)]
        return ", ".join(filter(None, parts))

    def line(self, keys: Keys) -> int | None:
        """Return the line of these keys or, if they were not written, of the enclosing block."""
        while keys and keys not in self.lines:
            keys = keys[:-1]
        return self.lines.get(keys)


def read_yaml(path: str | Path) -> Document:
    """Read a file of settings. Any fault in it raises an `InputError` that names the line."""
    path = Path(path)
    text = _read_text(path)
    try:
        # Text copied from a web page is often indented with no-break spaces.
        loader = _Loader(text.replace("\N{NO-BREAK SPACE}", " "))
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            found = "is empty" if root is None else "is not a YAML file of settings"
            raise InputError(f"{path} {found}. It should hold lines of `key: value`.")
        nodes = list(itertools.islice(_walk(root, (), root, 0), MAX_VALUES + 1))
        if len(nodes) > MAX_VALUES:
            raise InputError(f"{path} has over {MAX_VALUES:,} values, with aliases written out.")
        values = loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        raise InputError(f"{path}, {_explained(error)}") from None
    except yaml.YAMLError:
        raise InputError(f"{path} holds control characters. Save it as YAML in UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path} is nested more than {MAX_DEPTH} deep.") from None
    lines = {keys: line for keys, line, _ in nodes if keys}
    return Document(values, path, text, lines, [keys for keys, _, blank in nodes if blank])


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
    return text


def _explained(error: yaml.MarkedYAMLError) -> str:
    problem = ", ".join(filter(None, [error.context, error.problem]))
    mark = error.problem_mark
    if error.context_mark and re.search("stream|simple key", problem):
        mark = error.context_mark  # PyYAML found out late, so point to where the fault began.
    advice = error.note or next(_ADVICE[cause] for cause in _ADVICE if re.search(cause, problem))
    return f"line {mark.line + 1 if mark else 1}: {problem}. {advice}"


def _refusal(node: yaml.Node, problem: str, advice: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark, note=advice)


def _walk(
    node: yaml.Node, keys: Keys, start: yaml.Node, depth: int
) -> Iterator[tuple[Keys, int, bool]]:
    """Check a node and all inside it. Yield each one's keys, its line and whether it is blank.

    The line is that of `start`, which is the node's key if it has one.
    """
    if depth > MAX_DEPTH:
        problem = f"is nested more than {MAX_DEPTH} deep, or is its own alias"
        raise _refusal(node, problem, "Mend it.")
    if not node.tag.endswith((":str", ":seq", ":map")):
        raise _refusal(node, f"the tag {node.tag} is not supported", "Write a plain value.")
    yield keys, start.start_mark.line + 1, node.value == "" and not getattr(node, "style", None)
    if isinstance(node, yaml.SequenceNode):
        _check_commas(node.value)
        for index, item in enumerate(node.value):
            yield from _walk(item, (*keys, index), item, depth + 1)
    elif isinstance(node, yaml.MappingNode):
        seen: dict[str, int] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _refusal(key, "a key in brackets needs quotes", 'Write it as in "[Fe/H]".')
            if key.value in seen:
                problem = f"{key.value!r} is already set on line {seen[key.value]}"
                raise _refusal(key, problem, "Keep one.")
            seen[key.value] = key.start_mark.line + 1
            if key.tag == _MERGE:
                for merged in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    yield from _walk(merged, keys, start, depth + 1)
            else:
                key.tag, key.style = _TEXT, '"'  # A key is text, even if it looks like a number.
                yield from _walk(value, (*keys, key.value), key, depth + 1)


def _check_commas(items: Sequence[yaml.Node]) -> None:
    """Refuse a list such as [0,1, 0,2] or [1,500, 2,500], which YAML reads as four numbers."""
    pairs = list(itertools.pairwise(items))
    joined = [(a, b) for a, b in pairs if b.start_mark.index == a.end_mark.index + 1]
    if len(joined) == len(pairs):  # With no space after any comma, each is a plain separator.
        return
    for a, b in joined:
        if re.fullmatch(r"\W?\d+,\d.*", number := f"{a.value},{b.value}"):
            advice = "Write numbers with a decimal point and no commas, and a space between two."
            raise _refusal(a, f"{number} could be one number or two", advice)


def _scalar(loader: yaml.SafeLoader, node: Any) -> Any:
    """Convert an unquoted scalar to a number, a boolean or None if it plainly is one."""
    text = loader.construct_scalar(node)
    if node.style:
        return text
    if re.fullmatch("[\u201c\u201d\u201e\u2018].*[\u201c\u201d\u2019]", text):
        raise _refusal(node, f"{text} has curly quotes", 'Type straight ones: ".')
    number = re.sub("[\N{MINUS SIGN}\N{EN DASH}]", "-", text)
    if _INTEGER.fullmatch(number):
        return int(number)
    if re.fullmatch(r"[1-9]\d{0,2}\.000", number):
        return DottedThousands(number)
    if _REAL.fullmatch(number):
        return float(number)
    return _WORDS.get(text.lower(), text)


class _Loader(yaml.SafeLoader):
    """Takes every scalar for text, which `_scalar` then converts."""

    yaml_implicit_resolvers = {"<": [(_MERGE, re.compile("<<$"))]}  # noqa: RUF012


_Loader.add_constructor(_TEXT, _scalar)
