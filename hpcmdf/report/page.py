"""Gathers what the page says, and fills its template."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from hpcmdf.core.result import Section
from hpcmdf.loading.archive import Archive
from hpcmdf.loading.sweep import Sweep
from hpcmdf.report.files import Files, SavedChart, SavedTable
from hpcmdf.report.joint import joint_section
from hpcmdf.report.summaries import Summary, grouped, most_doubtful, summarise
from hpcmdf.report.typesetting import Typeset
from hpcmdf.version import __version__

DETAILS = 12
"""How many results get their own figures and tables by default. Each takes about a second."""
EXAMPLES = 3
"""A sweep with over `DETAILS` results, or with figures of its own, shows only this many in detail.
"""
MOST_ROWS = 2000
"""The page shows at most this many rows of a table."""
JOINT = "Destroyed and surviving dwarfs"


@dataclass(frozen=True)
class Answer:
    """What one analysis found, in words."""

    title: str
    stamps: Sequence[str]
    findings: Sequence[str]
    """What its sweep shows as a whole."""
    summaries: Sequence[Summary]


@dataclass(frozen=True)
class SavedSection:
    """A section whose figures and tables have been given their files."""

    title: str
    stamps: Sequence[str]
    findings: Sequence[str]
    charts: Sequence[SavedChart]
    tables: Sequence[SavedTable]
    dropped: SavedTable | None


def render(title: str, results: Archive, files: Files, details: int | None) -> str:
    """The page's HTML. Its figures and tables are saved through `files` on the way."""
    analyses = {name: summarise(name, outcome) for name, outcome in results.items()}
    summaries = [each for group in analyses.values() for each in group]
    overviews = {
        name: _overview(outcome, _stamps(analyses[name]))
        for name, outcome in results.items()
        if isinstance(outcome, Sweep)
    }
    if details is None:
        detailed = _default_selection(analyses, overviews)
    else:
        detailed = most_doubtful(summaries, details)

    worst_first = sorted(summaries, key=lambda each: each.converged)
    failed_first = sorted(results.unfinished, key=lambda missing: -len(missing[1]))
    environment = Environment(
        loader=PackageLoader("hpcmdf.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["prose"] = lambda text: Typeset.prose(text).html
    return environment.get_template("page.html.j2").render(
        title=title,
        finished=len(summaries),
        unfinished=len(results.unfinished),
        unconverged=sum(not each.converged for each in summaries),
        detailed=len(detailed),
        answers=[
            Answer(name, _stamps(group), overviews.get(name, Section()).findings, group)
            for name, group in analyses.items()
        ],
        cautions=grouped((each.title, text) for each in worst_first for text in each.cautions),
        missing=grouped((str(spec), why) for spec, why in failed_first),
        parts=list(_sections(analyses, overviews, detailed, files)),
        pngs=files.draw_charts(),
        most_rows=MOST_ROWS,
        records=_records(results, detailed),
        citations=_citations(results, summaries),
    )


def _stamps(summaries: Sequence[Summary]) -> list[str]:
    return sorted({stamp for each in summaries for stamp in each.stamps})


def _default_selection(
    analyses: Mapping[str, Sequence[Summary]], overviews: Mapping[str, Section]
) -> list[Summary]:
    candidates: list[Summary] = []
    for name, group in analyses.items():
        needs_only_examples = len(group) > DETAILS or overviews.get(name, Section()).charts
        candidates += most_doubtful(group, EXAMPLES) if needs_only_examples else group
    return most_doubtful(candidates, DETAILS)


def _overview(sweep: Sweep, stamps: Sequence[str]) -> Section:
    section = type(sweep[0]).compare(sweep.cases)
    table = sweep.table()
    marks = f" Among them: {', '.join(stamps)}." if stamps else ""
    table.meta["caption"] = f"The headline numbers of each of {len(sweep):,} results.{marks}"
    return replace(section, tables={**section.tables, "sweep": table})


def _sections(
    analyses: Mapping[str, Sequence[Summary]],
    overviews: Mapping[str, Section],
    detailed: Sequence[Summary],
    files: Files,
) -> Iterator[SavedSection]:
    """The joint figure, then each analysis: its sweep as a whole, and its results in detail."""
    if joint := joint_section([each for group in analyses.values() for each in group]):
        yield _saved(JOINT, [], joint, files)
    for name, group in analyses.items():
        shown = [each for each in detailed if each.analysis == name]
        if overview := overviews.get(name):
            # The sweep's findings are already among the answers. Its figures stamp themselves, with
            # the stamps of only those results that they show.
            overview = replace(overview, findings=(), charts=overview.charts if shown else {})
            yield replace(_saved(name, [], overview, files), stamps=_stamps(group))
        for each in shown:
            yield _saved(each.title, each.stamps, each.result.section(), files)


def _saved(title: str, stamps: Sequence[str], section: Section, files: Files) -> SavedSection:
    dropped = section.dropped
    return SavedSection(
        title,
        stamps,
        section.findings,
        [files.add_chart(title, name, chart, stamps) for name, chart in section.charts.items()],
        [files.add_table(title, name, table) for name, table in section.tables.items()],
        None if dropped is None else files.add_table(title, "dropped", dropped),
    )


def _records(results: Archive, detailed: Sequence[Summary]) -> dict[str, str]:
    """Return the texts that a reader needs to repeat the run, by their headings."""
    provenance = results.provenance
    resolved = {each.title: each.result.settings for each in detailed}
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


def _citations(results: Archive, summaries: Sequence[Summary]) -> list[str]:
    version = results.provenance["versions"].get("hpcmdf", __version__)
    cited = dict.fromkeys(text for each in summaries for text in each.result.citations())
    return [*cited, f"hpcmdf {version}"]
