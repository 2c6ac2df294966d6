import pytest

from hpcmdf import InputError
from hpcmdf.core.settings import validate
from hpcmdf.io.tables import TableFile, delimited, numbers

ROWS = """\
id,galaxy,member,p,source,feh
1,Leo I,True,0.9,5430123686295270528,-1
2,Boötes I,False,0.5,5430123686295270529,limit
3,Leo I,True,,5430123686295270530,-2
4,,True,0.1,5430123686295270531,oops
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 60)
    (tmp_path / "t.csv").write_text(ROWS, encoding="utf-8")
    return lambda **where: validate(TableFile, {"file": "t.csv", "where": where}, tmp_path).read(
        ["id", "feh"]
    )


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ({"Galaxy": "leo i"}, [1, 3]),
        ({"galaxy": ["Leo I", "Boo\N{COMBINING DIAERESIS}tes I"]}, [1, 2, 3]),
        ({"galaxy": {"not": "Leo I"}}, [2, 4]),
        ({"member": False}, [2]),
        ({"id": [1, 4]}, [1, 4]),
        ({"id": "02"}, [2]),
        ({"source": 5430123686295270529}, [2]),
        ({"p": {"above": 0.5}}, [1]),
        ({"p": {"min": 0.5}}, [1, 2]),
        ({"p": {"max": 0.5}}, [2, 4]),
        ({"p": {"min": 0.1, "below": 0.5}}, [4]),
        ({"id": 9}, []),
    ],
)
def test_where_keeps_the_rows_that_pass(read, where, kept):
    table, tally = read(**where)
    assert table["id"].tolist() == kept
    assert tally.rows - sum(tally.dropped.values()) == len(kept)


def test_a_row_counts_under_the_first_rule_that_it_fails(read):
    _, tally = read(galaxy="Leo I", p={"above": 0.5})
    assert (tally.rows, tally.dropped) == (4, {"galaxy not Leo I": 2, "p not > 0.5": 1})


def test_text_is_an_error_only_in_kept_rows_and_keeps_its_row_number(read):
    assert numbers(read(galaxy="Leo I")[0], "feh").tolist() == [-1, -2]
    with pytest.raises(InputError, match="data row 4: 'oops'"):
        numbers(read(member=True)[0], "feh")


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"galaxy": ["Leo I", "Bootes I"]}, "galaxy is 'Bootes I'. Did you mean 'Boötes I'"),
        ({"galxy": "Leo I"}, "no column 'galxy'. Did you mean 'galaxy'"),
        ({"p": [0.5, 1]}, "For a range, write {min: 0.5, max: 1}"),
        ({"p": ">0.5"}, "Write limits as in {above: 0.5}"),
        ({"p": {"min": 1, "max": 0}}, "where.p: no value lies from 1 up to 0"),
        ({"p": {"mim": 1}}, "where.p.mim: is not a setting. Did you mean 'min'"),
        ({"p": {}}, "at least one of"),
    ],
)
def test_a_slip_in_where_is_named(read, where, message):
    with pytest.raises(InputError) as refusal:
        read(**where)
    assert message in str(refusal.value)
