"""The result of `kind: census-mocks`: how well each estimator recovered the mock skies' counts."""

from functools import partial

import numpy as np

from hpcmdf import plotting
from hpcmdf.core.captions import captioned, finish_figure
from hpcmdf.core.counts import percentiles
from hpcmdf.core.result import Chart, Result, Section
from hpcmdf.core.scoring import Scores, coverage_error
from hpcmdf.hints import Axes, Table
from hpcmdf.satellites import paper

METHODS = {"newton": "Newton et al.", "tollerud": "Tollerud et al."}
PERCENTS = (16, 50, 84)
MOCKS_DRAWN = 10


class Validation(Result):
    """Both estimators' answers on mock skies, beside the truth."""

    kind = "census-mocks"

    @property
    def m_v(self) -> np.ndarray:
        """The absolute magnitudes at which the mocks are scored."""
        return self.array("sky/m_v")

    @property
    def _headline(self) -> int:
        """The index of the scored magnitude that is nearest to M_V = 0."""
        return int(np.argmin(abs(self.m_v)))

    def _scores(self, method: str) -> Scores:
        return Scores.of_percentiles(self.array("true"), self.array(method), PERCENTS)

    def bias(self, method: str = "newton") -> np.ndarray:
        """Measure how far a method's estimates lie from the truth.

        Parameters
        ----------
        method : "newton" or "tollerud"

        Returns
        -------
        array
            At each magnitude of `m_v`, the median over the mocks of estimate / truth - 1.
        """
        return self._scores(method).bias()

    def coverage(self, method: str = "newton") -> np.ndarray:
        """Measure how often a method's 68% interval holds the truth.

        Parameters
        ----------
        method : "newton" or "tollerud"

        Returns
        -------
        array
            At each magnitude of `m_v`, the fraction of the mocks in which it does.
        """
        return self._scores(method).coverage(68)

    def _score_columns(self) -> dict[str, np.ndarray]:
        return {
            f"{method}_{score.__name__}": score(method)
            for method in METHODS
            for score in (self.bias, self.coverage)
        }

    def row(self) -> dict[str, float | str | bool]:
        return {name: float(score[self._headline]) for name, score in self._score_columns().items()}

    def answer(self) -> str:
        row, mocks = self.row(), self.data["true"].shape[0]
        scores = [
            f"the method of {name} is biased by {row[f'{method}_bias']:+.1%}, and its 68%"
            f" intervals hold the truth in {row[f'{method}_coverage']:.0%}"
            for method, name in METHODS.items()
        ]
        return (
            f"On {mocks:,} mock skies, at M_V = {self.m_v[self._headline]:g}, {'; '.join(scores)}."
        )

    def cautions(self) -> list[str]:
        hosts = "" if self.settings["hosts"] else ", in synthetic hosts"
        noise = coverage_error(68, self.data["true"].shape[0])
        return [f"These are mock skies{hosts}. Each coverage is uncertain by about {noise:.2f}."]

    def stamps(self) -> list[str]:
        return ["mock"] if self.settings["hosts"] else ["mock", "synthetic hosts"]

    def table(self) -> Table:
        shown = (self.m_v % 1 == 0) | (np.arange(len(self.m_v)) == self._headline)
        scores = {name: score[shown] for name, score in self._score_columns().items()}
        means = {name: self.array(name).mean(axis=0)[shown] for name in ("true", "found")}
        caption = (
            "The mean true and found counts of the mocks, each method's median fractional error,"
            f" and how often its 68% interval holds the truth. {self.cautions()[0]}"
        )
        columns = {"m_v": self.m_v[shown], **means, **scores}
        return captioned(columns, caption, ".1f", **dict.fromkeys(scores, ".3f"))

    def plot(self, ax: Axes | None = None, method: str = "newton") -> Axes:
        """Draw a few mocks and their estimates, as in the paper's Figures 4 and 15.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.
        method : "newton" or "tollerud"

        Returns
        -------
        matplotlib.axes.Axes
        """
        ax = plotting.axes_or_new(ax)
        estimates, true = self.array(method), self.array("true").mean(axis=0)
        colour, m_v = plotting.SURVIVING, self.m_v
        low, high = (true * np.median(estimates[:, i] / estimates[:, 1], axis=0) for i in (0, 2))
        ax.fill_between(
            m_v, low, high, color=colour, alpha=0.25, lw=0, label="Typical 68% interval"
        )
        for counts, shade, label in [
            (estimates[:, 1], colour, f"Estimates, by {METHODS[method]}"),
            (self.array("found"), plotting.MUTED, "Found"),
        ]:
            ax.plot(m_v, counts[:MOCKS_DRAWN].T, color=shade, lw=0.6)[0].set_label(label)
        spread = percentiles(self._scores(method).ratios(), [16, 84]) * true
        ax.plot(m_v, spread.T, "--", color=plotting.COLOURS[1])[0].set_label("68% of all errors")
        ax.plot(m_v, true, ":", color=plotting.OBSERVED, lw=2, label="Mean truth")
        plotting.label_luminosity_function(ax)
        ax.set(xlim=(m_v[-1], m_v[0]), ylim=(0.8 * true[0], None))
        return finish_figure(ax, self, legend="upper right")

    def section(self) -> Section:
        charts = {
            method: Chart.of_axes(
                f"{MOCKS_DRAWN} mock surveys and their estimates by the method of {name} If its"
                " intervals are right, the band and the dashed lines are equally wide.",
                partial(self.plot, method=method),
            )
            for method, name in METHODS.items()
        }
        return Section(charts=charts, tables={"scores": self.table()})

    def citations(self) -> list[str]:
        return [paper.CITATION, paper.TOLLERUD_CITATION]
