import pytest

import hpcmdf
from hpcmdf.config.campaign import points_of
from hpcmdf.config.config_file import read_config


def points(campaign, **settings):
    return points_of(read_config(campaign.write(walks=settings).config))


def test_results_are_found_by_their_values_and_gathered_in_a_table(campaign):
    sweep = {"label": ["a", "b"], "walk.steps": {"from": 1, "to": 3}}
    campaign.write(walks={"walk": {"width": 2}, "sweep": sweep}).run().expect(0)
    results = hpcmdf.load(campaign.folder)["walks"]
    chosen = results.at(label="b", steps=2)
    assert chosen is results.at({"walk.steps": 2.0}, label="b")
    assert chosen is results.at(label="b").at(steps=2)
    assert (chosen.settings["walk"]["steps"], chosen.settings["walk"]["width"]) == (2, 2)
    assert [result.settings["walk"]["steps"] for result in results] == [1, 2, 3, 1, 2, 3]
    assert results[3:5] == [results[3], chosen]
    table = results.table()
    assert table.colnames == ["label", "walk.steps", "total", "converged"]
    assert list(table[4]) == ["b", 2, chosen.row()["total"], True]
    with pytest.raises(KeyError, match=r"label = a, b; walk\.steps = 1, 2, 3"):
        results.at(label="c", steps=1)
    with pytest.raises(KeyError, match="Did you mean 'label'"):
        results.at(lable="a")


def test_a_longer_sweep_reuses_what_is_done(campaign):
    campaign.write(walks={"sweep": {"walk.steps": {"from": 1, "to": 2}}}).run().expect(0)
    campaign.write(walks={"sweep": {"walk.steps": {"from": 1, "to": 3}}})
    assert "7 computed" in campaign.run().expect(0)
    assert len(hpcmdf.load(campaign.folder)["walks"]) == 3


def test_an_unfinished_sweep_gives_what_it_has(campaign):
    campaign.write(walks={"sweep": {"chains": [1, 2]}}).run(env={"TOY_RAISE": "1/0"}).expect(1)
    results = hpcmdf.load(campaign.folder)["walks"]
    assert list(results.table()["chains"]) == [1]
    with pytest.raises(KeyError, match=r"walks \(chains=2\) has no result: unit '1/0' failed"):
        results.at(chains=2)


@pytest.mark.parametrize(
    ("axis", "values"),
    [
        ({"from": 0, "to": 0.3, "step": 0.1}, [0, 0.1, 0.2, 0.3]),
        ({"from": -8, "to": -13, "step": 2}, [-8, -10, -12]),
        ({"from": -8, "to": -12, "step": -2}, [-8, -10, -12]),
        ({"from": 5, "to": 5}, [5]),
    ],
)
def test_a_range_includes_both_ends(campaign, axis, values):
    assert [point.settings.scale for point in points(campaign, sweep={"scale": axis})] == values


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"scale": {"from": 1, "to": 1_000_000_000}}, "1,000,000,000 results"),
        ({key: list(range(1000)) for key in ("scale", "units", "chains")}, "1,000,000,000 results"),
        ({"scale": {"from": 1, "to": 1e300, "step": 1e-300}}, "may hold 100,000"),
        ({"scale": {"from": 1, "to": 2, "step": 0}}, "step"),
        ({"scale": {"from": 1, "too": 2}}, "Did you mean 'to'"),
        ({"scale": [1, 2, 1]}, "same value twice"),
        ({"walk.stepz": [1]}, "Did you mean 'steps'"),
        ({"walk.steps": [1, "many"]}, r"line \d+.*walk\.steps"),
        ({"label.size": [1]}, "as a block"),
    ],
)
def test_a_bad_sweep_is_refused(campaign, sweep, message):
    with pytest.raises(hpcmdf.InputError, match=message):
        points(campaign, label="x", sweep=sweep)


def test_check_reads_a_shared_file_once_and_totals_the_cost(campaign):
    (campaign.home / "offset.txt").write_text("2")
    walk = {"steps": 100, "pause": 6}
    campaign.write(walks={"file": "offset.txt", "walk": walk, "sweep": {"chains": [2, 4, 6]}})
    output = campaign.start("check", campaign.config).expect(0)
    assert "offset 2.0" in output
    assert "3 results, 6 core-hours" in output
    assert (len(campaign.events("read")), campaign.events("start")) == (1, [])
