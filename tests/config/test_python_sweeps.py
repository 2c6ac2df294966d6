from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from astropy import units

import hpcmdf
from hpcmdf.loading.sweep import Sweep


@pytest.mark.parametrize(
    "radii", [(200, 300), range(200, 301, 100), np.array([200.0, 300]), [0.2, 0.3] * units.Mpc]
)
def test_a_sweep_gives_what_single_calls_give(radii):
    sweep = hpcmdf.count_satellites(pointings=5, sweep={"outer_radius": radii})
    alone = hpcmdf.count_satellites(pointings=5, outer_radius=200)
    assert len(sweep) == len(sweep.table()) == 2
    assert np.array_equal(sweep.at(outer_radius=200).n_brighter_than(0), alone.n_brighter_than(0))
    assert sweep.at(outer_radius=radii[1]) is sweep[1]


@pytest.mark.parametrize(("as_list", "key"), [(True, "surveys.0.area"), (False, "surveys.area")])
def test_a_key_inside_a_list_is_found_by_its_validated_value(as_list, key):
    survey = {"name": "sdss"}
    swept = {key: ["9000", "14555"]}
    sweep = hpcmdf.count_satellites(
        surveys=[survey] if as_list else survey, pointings=5, sweep=swept
    )
    assert sweep.at({key: 14555}) is sweep[1]


def test_a_result_is_found_by_an_array_or_a_path():
    points = [{"window": [-4, top], "file": file} for top in (-1, 0) for file in ("a.csv", "b.csv")]
    sweep = Sweep([(at, SimpleNamespace(settings=at)) for at in points])
    assert sweep.at(window=np.array([-4.0, 0.0]), file=Path("a.csv")) is sweep[2]


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"relation": "dwarfs"}, "^sweep.relation: must be a list"),
        ({"relations": ["dwarfs"]}, "^relations: is not a setting. Did you mean 'relation'"),
        ({"m_v_err": [0.1, -1]}, "^m_v_err: must be greater"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_fit(sweep, message):
    with pytest.raises(hpcmdf.InputError, match=message):
        hpcmdf.fit_mdf([-1.0, -1.5], m_v=-9, sweep=sweep)
