"""Gathers what the page says, and fills its template."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from hpcmdf.core.result import Result, Section
from hpcmdf.loading.archive import Archive
from hpcmdf.loading.sweep import Sweep
from hpcmdf.report.files import Files, SavedSection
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


class AnalysisSummary:
    """The summaries of one analysis's results and, if it is a sweep, a section on it as a whole."""

    def __init__(self, name: str, outcome: Result | Sweep) -> None:
        self.title = name
        self.summaries = summarise(name, outcome)
        self.stamps = sorted({stamp for each in self.summaries for stamp in each.stamps})
        self.overview = _overview(outcome, self.stamps) if isinstance(outcome, Sweep) else Section()

    def candidates(self) -> list[Summary]:
        """The results that may be shown in detail by default."""
        if len(self.summaries) > DETAILS or self.overview.charts:
            return most_doubtful(self.summaries, EXAMPLES)
        return self.summaries


def render(title: str, results: Archive, files: Files, details: int | None) -> str:
    """The page's HTML. Its figures and tables are saved through `files` on the way."""
    analyses = [AnalysisSummary(name, outcome) for name, outcome in results.items()]
    summaries = [each for analysis in analyses for each in analysis.summaries]
    if details is None:
        candidates = [each for analysis in analyses for each in analysis.candidates()]
        detailed = most_doubtful(candidates, DETAILS)
    else:
        detailed = most_doubtful(summaries, details)

    worst_first = sorted(summaries, key=lambda each: each.converged)
    # A failure's message is longer than "not finished".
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
        analyses=analyses,
        cautions=grouped((each.title, text) for each in worst_first for text in each.cautions),
        missing=grouped((str(spec), why) for spec, why in failed_first),
        sections=list(_sections(analyses, detailed, files)),
        pngs=files.draw_charts(),
        most_rows=MOST_ROWS,
        records=_records(results, detailed),
        citations=_citations(results, summaries),
    )


def _overview(sweep: Sweep, stamps: Sequence[str]) -> Section:
    section = type(sweep[0]).compare(sweep.cases)
    table = sweep.table()
    marks = f" Among them: {', '.join(stamps)}." if stamps else ""
    table.meta["caption"] = f"The headline numbers of each of {len(sweep):,} results.{marks}"
    return replace(section, tables={**section.tables, "sweep": table})


def _sections(
    analyses: Sequence[AnalysisSummary], detailed: Sequence[Summary], files: Files
) -> Iterator[SavedSection]:
    """The joint figure, then each analysis: its sweep as a whole, and its results in detail."""
    if joint := joint_section([each for analysis in analyses for each in analysis.summaries]):
        yield files.add(JOINT, [], joint)
    for analysis in analyses:
        shown = [each for each in detailed if each.analysis == analysis.title]
        # The sweep's findings are already among the answers. Its figures stamp themselves, with the
        # stamps of only those results that they show.
        charts = analysis.overview.charts if shown else {}
        overview = replace(analysis.overview, findings=(), charts=charts)
        yield replace(files.add(analysis.title, [], overview), stamps=analysis.stamps)
        for each in shown:
            yield files.add(each.title, each.stamps, each.result.section())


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
