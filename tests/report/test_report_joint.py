"""The figure that joins the two analyses, from real results."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import hpcmdf
from hpcmdf.report import plot_together
from hpcmdf.report.cases import cases_of
from hpcmdf.report.joint import joint_section


@pytest.fixture(scope="module")
def results():
    rng = np.random.default_rng(0)
    return {
        "dwarf": hpcmdf.fit_mdf(rng.normal(-2.2, 0.5, 15), m_v=-7),
        "$halo$": hpcmdf.fit_mdf(rng.normal(-1.3, 0.4, 30), m_v=-13),
        "census": hpcmdf.count_satellites(pointings=20),
    }


def section_of(results, *names):
    return joint_section([case for name in names for case in cases_of(name, results[name])])


def test_the_joint_figure(results):
    assert section_of(results, "dwarf", "$halo$") is None
    assert section_of(results, "census") is None

    section = section_of(results, *results)
    figure = Figure(layout="constrained")
    section.charts["luminosity-function"].draw(figure)
    differential, cumulative = (
        {line.get_label(): dict(line.get_xydata()) for line in ax.lines} for ax in figure.axes
    )
    halo, census = results["$halo$"], results["census"]
    destroyed = r"Destroyed: \$halo\$"
    assert list(cumulative) == [destroyed, "Surviving", "Surviving, observed"]
    assert cumulative[destroyed][-3] == np.median(halo.n_brighter_than(-3))
    assert cumulative["Surviving"][-3] == pytest.approx(np.median(census.n_brighter_than(-3)))
    assert differential["Surviving"][-3.5] == pytest.approx(np.median(census.n_between(-4, -3)))
    assert cumulative["Surviving, observed"][-18] == 1
    assert figure.axes[1].get_title(loc="right") == "synthetic hosts"

    table = section.tables["counts"]
    for label, result in ("Destroyed: $halo$", halo), ("Surviving", census):
        own = dict(result.table().iterrows("m_v", "p84"))
        joint = dict(table[table["population"] == label].iterrows("m_v", "p84"))
        assert [joint[m_v] for m_v in range(-8, 1)] == [own[m_v] for m_v in range(-8, 1)]

    ax = Figure().subplots()
    assert plot_together(halo, census, ax) is ax
    assert dict(ax.lines[0].get_xydata()) == cumulative[destroyed]
