"""Which of the known satellites go into a count."""

import pytest

import hpcmdf
from hpcmdf.errors import InputError


def test_membership_by_position_needs_the_footprint_and_the_depth(tmp_path):
    (tmp_path / "known.csv").write_text(
        "name,ra,dec,M_V,distance\nbright,0,-80,-12,90\nin,10,5,-4,60\nfar,10,5,-1,90\n"
        "outside,190,5,-4,60\nlost,,,-4,60\nblank,10,5,,60\n"
    )
    cone = {"name": "mine", "area": 9000, "ra": 0, "dec": 0, "response": "W09"}
    census = hpcmdf.count_satellites(surveys=cone, satellites=tmp_path / "known.csv", pointings=1)
    assert list(census.section().tables["satellites"]["name"]) == ["bright", "in"]
    assert list(census.section().dropped["reason"]) == [
        "no M_V or distance: blank",
        "no position: lost",
        "found by none of the surveys: outside, far",
    ]
    with pytest.raises(InputError, match="needs its real `footprint`"):
        hpcmdf.count_satellites(satellites=tmp_path / "known.csv")


def test_a_mistyped_survey_is_pointed_out(tmp_path):
    (tmp_path / "known.csv").write_text("name;mv;dist;Survey\na;-4;60;SDSS+DES\nb;-3;40;SDDS\n")
    census = hpcmdf.count_satellites(satellites=tmp_path / "known.csv", pointings=1)
    assert census.observed("member").tolist() == [[True, True]]
    assert "Left out, listed under other surveys (sdds): b." in census.cautions()


def test_a_stop_after_a_survey_changes_nothing(tmp_path):
    (tmp_path / "known.csv").write_text("name,mv,dist,survey\na,-4,60,SDSS+DES.\nb,-3,40,SDSS.\n")
    census = hpcmdf.count_satellites(satellites=tmp_path / "known.csv", pointings=1)
    assert census.observed("member").tolist() == [[True, True], [True, False]]
