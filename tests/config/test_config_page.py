import re
import runpy
from pathlib import Path

import pytest

from hpcmdf.config.config_file import read_config
from hpcmdf.core.kinds import analysis_of

DOCS = Path(__file__).parents[2] / "docs"


def test_the_reference_is_current():
    expected = runpy.run_path(str(DOCS / "generate_config.py"))["page"]()
    found = (DOCS / "config.md").read_text(encoding="utf-8")
    assert found == expected, "run: python docs/generate_config.py"


@pytest.mark.parametrize("page", ["config.md", "tables.md"])
def test_the_examples_are_valid(page, tmp_path, monkeypatch):
    monkeypatch.setenv("HPCMDF_DATA", str(tmp_path))
    examples = re.findall(r"```yaml\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.S)
    assert examples
    for text in examples:
        if text.startswith("stars:"):
            text = "analyses:\n a:\n  kind: mdf\n  m_v: -17.7\n" + re.sub("(?m)^", "  ", text)
        (tmp_path / "c.yaml").write_text(text)
        config = read_config(tmp_path / "c.yaml")
        for name, entry in config.analyses.items():
            config.validate(analysis_of(entry.kind).settings, entry.values, ("analyses", name))
