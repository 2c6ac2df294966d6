"""Text and simple mathematics, typeset both for the page and for LaTeX."""

import html.entities
import re
from typing import NamedTuple, Self

from markupsafe import Markup, escape

_SYMBOLS = {
    name: html.unescape(f"&{name};")
    for name in (
        *("alpha", "beta", "gamma", "Delta", "mu", "sigma", "tau", "chi"),
        *("odot", "pm", "leq", "geq", "times"),
    )
}
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    # After the \\ that ends a row, a bare [ or * would be read as its argument.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {character: f"${character}$" for character in "<>|"}
    | {character: f"$\\{name}$" for name, character in _SYMBOLS.items()}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "\n": " ",
        "\N{EN DASH}": "--",
        "\N{MINUS SIGN}": "$-$",
        "☉": r"$_\odot$",
    }
)


def _symbol(command: str) -> str:
    """Most of LaTeX's symbols have the same name in HTML. The rest, such as ln, are words."""
    return html.entities.html5.get(f"{command};", command)


class Typeset(NamedTuple):
    """The same content in both forms."""

    html: Markup
    latex: str
    width: int
    """The rough width in characters."""

    @classmethod
    def text(cls, text: str) -> Self:
        """Escape any text, even a user's, so that nothing in it is taken for markup."""
        return cls(escape(text), text.translate(_ESCAPES), len(text))

    @classmethod
    def prose(cls, text: str) -> Self:
        """Escape text as `text` does, but set M_V as a symbol."""
        plain = cls.text(text.replace("<m_v", "<M_V"))
        page = plain.html.replace("M_V = ", "M_V\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
        page = page.replace("M_V", Markup("M<sub>V</sub>"))
        return cls(page, plain.latex.replace(r"M\_V", "$M_V$"), plain.width)

    @classmethod
    def formula(cls, latex: str) -> Self:
        """Convert trusted LaTeX that has only subscripts, superscripts and named symbols."""
        page = re.sub(r"\\mathrm|\$", "", html.escape(latex)).replace(r"\%", "%")
        page = re.sub(r"\\([A-Za-z]+)", lambda name: _symbol(name[1]), page)
        page = re.sub(r"(?<![A-Za-z])-", "\N{MINUS SIGN}", page)
        for sign, tag in ("_", "sub"), (r"\^", "sup"):
            page = re.sub(rf"{sign}(?:\{{(.*?)\}}|(.))", rf"<{tag}>\1\2</{tag}>", page)
        # An upper and a lower error stand one above the other.
        page, errors = re.subn(
            "<sup>.*?</sup><sub>.*?</sub>", r'<span class="errors">\g<0></span>', page
        )
        shown = re.sub("<sup>.*?</sup>", "", page) if errors else page
        return cls(Markup(page), latex, len(re.sub("<.*?>", "", shown).replace("&lt;", "<")))
