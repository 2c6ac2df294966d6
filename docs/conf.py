"""Sphinx's settings for the manual. `make docs` builds it."""

from pygments.lexers import TextLexer

import hpcmdf

project = "hpcmdf"
release = hpcmdf.__version__
html_title = f"hpcmdf {release}"
html_theme = "furo"
html_show_copyright = False

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinxarg.ext"]
myst_heading_anchors = 4

default_role = "literal"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_class_signature = "separated"
autodoc_default_options = {"exclude-members": "__init__, __new__, kind, section, compare, row"}
napoleon_use_rtype = False
add_module_names = False


def setup(app):
    app.add_lexer("csv", TextLexer)
