"""Gathers what the page says, and fills its template."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

import hpcmdf
from hpcmdf.core import captions
from hpcmdf.core.result import Section
from hpcmdf.loading.archive import Archive
from hpcmdf.loading.sweep import Sweep
from hpcmdf.report.cases import Case, cases_of, grouped, most_in_need_of_a_look
from hpcmdf.report.files import Files, SavedChart, SavedTable
from hpcmdf.report.joint import joint_section

DETAILS = 12
"""Results that get their own figures and tables by default. Each takes a second or two."""
EXAMPLES = 3
"""The most of those that go to a sweep that has figures of its own."""
MOST_ROWS = 2000
JOINT = "Destroyed and surviving dwarfs"


@dataclass(frozen=True)
class Answer:
    """What an analysis found, in words."""

    title: str
    stamps: Sequence[str]
    findings: Sequence[str]
    sentences: Sequence[tuple[str, str]]
    """Each result's title, if there are several, and its answer."""
    has_cautions: bool


@dataclass(frozen=True)
class Part:
    """A section, with its figures and tables saved."""

    title: str
    stamps: Sequence[str]
    findings: Sequence[str]
    charts: Sequence[SavedChart]
    tables: Sequence[SavedTable]
    dropped: SavedTable | None


def render(title: str, results: Archive, files: Files, details: int | None) -> str:
    analyses = {name: cases_of(name, outcome) for name, outcome in results.items()}
    cases = [case for group in analyses.values() for case in group]
    stamps = {name: captions.stamps(*(c.result for c in group)) for name, group in analyses.items()}
    overviews = {
        name: _overview(outcome, stamps[name])
        for name, outcome in results.items()
        if isinstance(outcome, Sweep)
    }
    if details is None:
        detailed = _default_selection(analyses, overviews)
    else:
        detailed = most_in_need_of_a_look(cases, details)
    parts = [_saved(JOINT, [], section, files) for section in [joint_section(cases)] if section]
    for name in analyses:
        shown = [case for case in detailed if case.heading.name == name]
        if name in overviews:
            # Its findings are among the answers.
            overview = replace(overviews[name], findings=())
            drawn = overview if shown else replace(overview, charts={})
            parts.append(_saved(name, stamps[name], drawn, files))
        parts += [_saved(c.title, c.result.stamps(), c.result.section(), files) for c in shown]

    worst_first = sorted(cases, key=lambda case: case.converged)
    failed_first = sorted(results.unfinished, key=lambda missing: -len(missing[1]))
    environment = Environment(
        loader=PackageLoader("hpcmdf.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["prose"] = _prose
    return environment.get_template("page.html.j2").render(
        title=title,
        finished=len(cases),
        unfinished=len(results.unfinished),
        unconverged=sum(not case.converged for case in cases),
        detailed=len(detailed),
        answers=list(_answers(analyses, stamps, overviews)),
        cautions=grouped((case.title, text) for case in worst_first for text in case.cautions),
        missing=grouped((str(heading), why) for heading, why in failed_first),
        parts=parts,
        most_rows=MOST_ROWS,
        records=_records(results, detailed),
        citations=_citations(results, cases),
    )


def _prose(text: str) -> Markup:
    unbroken = text.replace("M_V = ", "M_V\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
    return escape(unbroken).replace("M_V", Markup("M<sub>V</sub>"))


def _default_selection(
    analyses: Mapping[str, Sequence[Case]], overviews: Mapping[str, Section]
) -> list[Case]:
    candidates: list[Case] = []
    for name, cases in analyses.items():
        drawn_as_a_whole = overviews.get(name, Section()).charts
        candidates += most_in_need_of_a_look(cases, EXAMPLES) if drawn_as_a_whole else cases
    return most_in_need_of_a_look(candidates, DETAILS)


def _overview(sweep: Sweep, stamps: Sequence[str]) -> Section:
    section = type(sweep[0]).compare(sweep.cases)
    table = sweep.table()
    marks = f" Among them: {', '.join(stamps)}." if stamps else ""
    table.meta["caption"] = f"The headline numbers of each of {len(sweep):,} results.{marks}"
    return replace(section, tables={**section.tables, "sweep": table})


def _answers(
    analyses: Mapping[str, Sequence[Case]],
    stamps: Mapping[str, Sequence[str]],
    overviews: Mapping[str, Section],
) -> Iterator[Answer]:
    for name, cases in analyses.items():
        findings = overviews.get(name, Section()).findings
        sentences = [(c.title if c.heading.at else "", c.result.answer()) for c in cases]
        yield Answer(name, stamps[name], findings, sentences, any(c.cautions for c in cases))


def _saved(title: str, stamps: Sequence[str], section: Section, files: Files) -> Part:
    dropped = section.dropped
    return Part(
        title,
        stamps,
        section.findings,
        [files.add_chart(title, name, chart) for name, chart in section.charts.items()],
        [files.add_table(title, name, table) for name, table in section.tables.items()],
        None if dropped is None else files.add_table(title, "dropped", dropped),
    )


def _records(results: Archive, detailed: Sequence[Case]) -> dict[str, str]:
    """What it takes to repeat the run, by heading."""
    provenance = results.provenance
    resolved = {case.title: case.heading.settings for case in detailed}
    records = {
        "Every setting, defaults included": {"seed": results.config["seed"], "results": resolved},
        "Checksums of the inputs": provenance["inputs"],
        "Versions": provenance["versions"],
    }
    texts = {"The config as it was written": provenance["config_text"]} | {
        name: yaml.safe_dump(record, sort_keys=False, allow_unicode=True, default_flow_style=None)
        for name, record in records.items()
        if record
    }
    return {name: text for name, text in texts.items() if text}


def _citations(results: Archive, cases: Sequence[Case]) -> list[str]:
    version = results.provenance["versions"].get("hpcmdf", hpcmdf.__version__)
    cited = dict.fromkeys(text for case in cases for text in case.result.citations())
    return [*cited, f"hpcmdf {version}"]
