"""The figure that joins the two analyses, from real results."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import hpcmdf
from hpcmdf.report import plot_together
from hpcmdf.report.joint import joint_section
from hpcmdf.report.summaries import summarise


@pytest.fixture(scope="module")
def results():
    rng = np.random.default_rng(0)
    return {
        "dwarf": hpcmdf.fit_mdf(rng.normal(-2.2, 0.5, 15), m_v=-7),
        "$halo$": hpcmdf.fit_mdf(rng.normal(-1.3, 0.4, 30), m_v=-17),
        "census": hpcmdf.count_satellites(pointings=20),
    }


def section_of(results, *names):
    return joint_section([each for name in names for each in summarise(name, results[name])])


def test_the_joint_figure(results):
    assert section_of(results, "dwarf", "$halo$") is None
    assert section_of(results, "census") is None
    assert section_of(results, "dwarf", "census") is None
    assert section_of(results | {"lmc": results["$halo$"]}, "lmc", "census") is None

    section = section_of(results, *results)
    figure = Figure(layout="constrained")
    section.charts["luminosity-function"].draw(figure)
    differential, cumulative = (
        {line.get_label(): dict(line.get_xydata()) for line in ax.lines} for ax in figure.axes
    )
    halo, census = results["$halo$"], results["census"]
    destroyed = r"Destroyed: \$halo\$ (68%, 98%)"
    surviving, used = "Surviving (68%, 98%)", "Known satellites that were used"
    assert list(cumulative) == [destroyed, "One star from each galaxy", surviving, used]
    assert cumulative[destroyed][-3] == np.median(halo.n_brighter_than(-3))
    assert cumulative[surviving][-3] == pytest.approx(np.median(census.n_brighter_than(-3)))
    assert differential[surviving][-3.5] == pytest.approx(np.median(census.n_between(-4, -3)))
    assert cumulative[used][-18] == 1
    assert figure.axes[1].get_title(loc="right").endswith("synthetic hosts")

    table = section.tables["counts"]
    for label, result in ("Destroyed: $halo$", halo), ("Surviving", census):
        own = dict(result.table().iterrows("m_v", "p84"))
        joint = dict(table[table["population"] == label].iterrows("m_v", "p84"))
        assert [joint[m_v] for m_v in range(-8, 1)] == [own[m_v] for m_v in range(-8, 1)]

    ax = Figure().subplots()
    assert plot_together(halo, census, ax) is ax
    assert dict(ax.lines[0].get_xydata()) == cumulative[destroyed]


def test_a_fit_of_several_samples_can_be_the_halo(results):
    samples = {name: {"stars": {"feh": [-1.2, -1.5, -0.9]}} for name in "ab"}
    fit = hpcmdf.fit_mdf(m_v=-17.7, samples=samples)
    assert section_of(results | {"both": fit}, "both", "census").charts


def test_a_dwarfs_progenitors_are_not_called_destroyed_dwarfs(results):
    ax = plot_together(results["dwarf"], results["census"], Figure().subplots())
    assert ax.lines[0].get_label().startswith("Progenitors")


def test_a_population_fit_may_stand_for_the_survivors(results):
    population = hpcmdf.fit_population()
    section = section_of(results | {"fitted": population}, "$halo$", "fitted")
    section.charts["luminosity-function"].draw(figure := Figure())
    surviving = dict(figure.axes[1].lines[-2].get_xydata())
    assert surviving[0] == pytest.approx(np.median(population.n_brighter_than(0)), abs=0.5)
    assert section.tables["counts"]["population"][-1] == "Surviving"
