import subprocess
import sys
from typing import Literal

import numpy as np
import pytest
from astropy import units
from pydantic import Field

from hpcmdf import InputError
from hpcmdf.config.campaign import plan_of, points_of
from hpcmdf.config.config_file import read_config
from hpcmdf.core.settings import InputFile, Kpc, Settings, validate
from hpcmdf.core.yamlfile import read_yaml
from hpcmdf.mdf.settings import MdfSettings

CONFIG = """\
seed: 1
analyses:
  fornax:
    kind: mdf
    stars:
      file: stars.csv
      feh: "[Fe/H]"
      where: {dSph: For}
    m_v: -13.4
    window: [-4, -0.8]
"""


@pytest.fixture
def save(tmp_path):
    def save(text):
        (tmp_path / "c.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / "c.yaml"

    return save


def fornax(path, **swept):
    config = read_config(path)
    values = config.analyses["fornax"].values | swept
    return config.validate(MdfSettings, values, at=("analyses", "fornax"))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CONFIG.replace("\n", "\r\n"),
        "---\n" + CONFIG.replace("-", "\N{MINUS SIGN}"),
        CONFIG.replace("  ", "\N{NO-BREAK SPACE} "),
        CONFIG.replace("-13.4", "-1.34e1"),
        CONFIG.replace("-13.4", "'-13.4 mag'"),
    ],
)
def test_a_config_as_people_save_it_gives_the_clean_settings(save, tmp_path, text):
    clean = fornax(save(CONFIG))
    assert clean.stars.file == tmp_path / "stars.csv"
    assert fornax(save(text)) == clean


def test_scalars_mean_what_they_look_like(save):
    text = "a: [12:00:00, 1e12, no, 010, 1_000, 2027-01-04, True, ~, '5']\n1: on"
    assert read_yaml(save(text)).values == {
        "a": ["12:00:00", 1e12, "no", "010", 1000, "2027-01-04", True, None, "5"],
        "1": "on",
    }


def test_anchors_merge(save):
    text = "a: &a {x: 1, y: [2]}\nb: &b {x: 3, z: 4}\nc: {<<: [*a, *b], z: 5}"
    values = read_yaml(save(text)).values
    assert values["c"] == {"x": 1, "y": [2], "z": 5}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("m_v:", "mv:", "line 9, analyses.fornax.mv: is not a setting. Did you mean 'm_v'?"),
        ("feh:", "FEH:", "line 7, analyses.fornax.stars.FEH: is not a setting. Did you mean 'feh'"),
        ("analyses", "analysis", "line 2, analysis: is not a setting. Did you mean 'analyses'?"),
        ("kind: mdf", "Kind: mdf", "line 4, analyses.fornax.Kind: is not a setting. Did you mean"),
        ("kind: mdf", "kind: MDF", "line 4, analyses.fornax.kind: there is no kind of analysis"),
        ("    m_v: -13.4\n", "", "line 3, analyses.fornax.m_v: is required."),
        ("-13.4", "", "line 9, analyses.fornax.m_v: has no value."),
        ("    m_v", "      halo:\n    m_v", "line 9, analyses.fornax.stars.halo: has no value."),
        ("-13.4", "null", "line 9, analyses.fornax.m_v: has no value. Give a number."),
        ("-13.4", "-13,4", "line 9, analyses.fornax.m_v: must be a number, not '-13,4'. Write"),
        ("-13.4", "13.4", "line 9, analyses.fornax.m_v: 13.4 is fainter"),
        ("-0.8]", "-0,8]", "line 10: -0,8 could be one number or two. Write numbers with"),
        ("-0.8]", "-1, 0]", "line 10, analyses.fornax.window: takes at most 2 values, not 3."),
        ("    m_v", "    sweep: {m_v_err: [0,1, 0,2]}\n    m_v", "0,1 could be one number or two"),
        ("seed: 1", "seed: 2.000", "line 1, seed: must be a whole number, not '2.000, which could"),
        ("    m_v", "    <<: 3\n    m_v", "can only merge a block"),
        ("-0.8]", "x]", "line 10, analyses.fornax.window[1]: must be a number, not 'x'."),
        ("-4, -0.8", "-4", "line 10, analyses.fornax.window[1]: is required."),
        ("seed: 1", "seed: true", "line 1, seed: must be a whole number"),
        ("seed: 1", "seed: -1", "line 1, seed: must be greater than or equal to 0, not -1."),
        ('"[Fe/H]"', "[Fe/H]", 'needs quotes: "[Fe/H]"'),
        ('"[Fe/H]"', "\u201c[Fe/H]\u201d", "line 7: \u201c[Fe/H]\u201d has curly quotes"),
        ('"[Fe/H]"', '"[Fe/H]', "line 7: while scanning a quoted scalar"),
        ("dSph:", "[Fe/H]:", "line 8: a key in brackets needs quotes"),
        ("{dSph: For}", "dSph=For", "Write a colon and a space"),
        ("stars.csv", "${HPCMDF_UNSET}/a", "line 6, analyses.fornax.stars.file: the environment"),
        ("    window", "    m_v: -9\n    window", "line 10: 'm_v' is already set on line 9."),
        ("    m_v", "\tm_v", "Indent with spaces, not tabs."),
        ("    m_v", "    sweep: {m_v: -9}\n    m_v", "line 9, analyses.fornax.sweep.m_v: must be"),
        ("-13.4", "!!python/name:os.getcwd", "line 9: the tag"),
        ("    m_v", "    sweep: [1]\n    m_v", "fornax.sweep: must give a list for each key"),
        ("    m_v", "    sweep: {seed: [1, 2]}\n    m_v", "fornax.sweep.seed: belongs at the top"),
        (CONFIG, "# nothing\n", "is empty"),
        (CONFIG, "kind: mdf\n", "belongs under `analyses:`"),
        (CONFIG, "a: &a [*a]", "is its own alias"),
        (CONFIG, "a: &a {<<: *a}", "is its own alias"),
        (CONFIG, "a: " + "[" * 600, "nested more than 30 deep"),
    ],
)  # fmt: skip
def test_a_slip_gets_one_message_with_its_place(save, old, new, message):
    path = save(CONFIG.replace(old, new))
    with pytest.raises(InputError) as refusal:
        points_of(read_config(path))
    [line] = str(refusal.value).splitlines()
    assert line.startswith(str(path))
    assert message in line


@pytest.mark.parametrize(
    "analysis",
    [
        "kind: satellites, pointings: 100000000, synthetic: {hosts: 10000}",
        "kind: mdf, m_v: -9, stars: {n_stars: 9}, sampler: {replicas: 1000}, "
        "sweep: {stars.mock: {from: 1, to: 5000}}",
    ],
)
def test_too_many_units_are_refused(save, analysis):
    config = read_config(save(f"analyses: {{vast: {{{analysis}}}}}"))
    with pytest.raises(InputError, match=r"With vast.*over 5,000,000 units"):
        plan_of(config, points_of(config))


def test_a_swept_value_is_placed_in_its_sweep(save):
    path = save(CONFIG + "    sweep:\n      m_v: [-9, 9]\n      sampler.replicas: [0]\n")
    assert read_config(path).analyses["fornax"].sweep == {"m_v": [-9, 9], "sampler.replicas": [0]}
    with pytest.raises(InputError, match=r"line 12, analyses\.fornax\.m_v"):
        fornax(path, m_v=9)
    with pytest.raises(InputError, match=r"line 13, analyses\.fornax\.sampler\.replicas"):
        fornax(path, sampler={"replicas": 0})


@pytest.mark.parametrize("level", ["[{}]", "{{<<: [{}]}}"])
def test_an_alias_bomb_is_refused(save, level):
    levels = [f"a{n + 1}: &a{n + 1} " + level.format(f"*a{n}, " * 9) for n in range(12)]
    with pytest.raises(InputError, match="over 300,000 values"):
        read_yaml(save("\n".join(["a0: &a0 {x: 1}", *levels])))


def test_a_file_that_is_not_a_config_is_refused(save, tmp_path):
    with pytest.raises(InputError, match="not UTF-8"):
        read_config(save(CONFIG.encode("utf-16")))
    with pytest.raises(InputError, match="over the limit of 4 MB"):
        read_config(save("#" * 5_000_000))
    with pytest.raises(InputError, match="No such file"):
        read_config(tmp_path / "absent.yaml")


class Cone(Settings):
    area: float = Field(gt=0)


class Footprint(Settings):
    file: InputFile
    nside: int = 64


class Survey(Settings):
    radius: Kpc = 300
    sky: Literal["sdss", "des"] | Cone | Footprint | tuple[Cone, ...] = "sdss"


@pytest.mark.parametrize(
    ("sky", "message"),
    [
        ("DES", "Did you mean 'des'?"),
        (3, "sky: must be 'sdss' or 'des', or a block of `key: value` settings, or a list, not 3."),
        ({"area": 0}, "sky.area: must be greater than 0, not 0."),
        ({"aera": 1}, "sky.aera: is not a setting. Did you mean 'area'?"),
        ({"nside": 8}, "sky.file: is required."),
        ({"file": "a", "nsides": 8}, "sky.nsides: is not a setting. Did you mean 'nside'?"),
        ([{"area": 1}, {"area": "x"}], "sky[1].area: must be a number, not 'x'."),
    ],
)
def test_a_union_gives_the_message_of_the_branch_that_was_meant(sky, message):
    with pytest.raises(InputError) as refusal:
        validate(Survey, {"sky": sky})
    [line] = str(refusal.value).splitlines()
    assert line.endswith(message)


@pytest.mark.parametrize(
    ("stars", "start"),
    [
        ({"mock": 1, "n_stars": 0}, "stars.n_stars: must be greater"),
        ({"mock": -1, "n_stars": 9}, "stars.mock: must be greater"),
        ({"mock": 1}, "stars.n_stars: is required"),
        ({"mock": 1, "nstars": 9}, "stars.nstars: is not a setting"),
        ({"file": "a", "table": 1, "max_err": 0.2}, "stars: `max_err` cuts"),
        ({"file": "a", "table": {"int": 1}}, "stars.table: must be a whole number, or text"),
        ({"file": "a", "table": 1.5}, "stars.table: must be a whole number, or text"),
    ],
)
def test_a_branch_may_share_its_name_with_a_key(stars, start):
    with pytest.raises(InputError, match=f"^{start}"):
        validate(MdfSettings, {"m_v": -9, "stars": stars})


@pytest.mark.parametrize("radius", [250, np.float32(250), "250kpc", "0.25 Mpc", 25e4 * units.pc])
def test_quantities_are_converted(radius):
    assert validate(Survey, {"radius": radius}).radius == pytest.approx(250)


@pytest.mark.parametrize(
    "radius", ["250 kg", "250 Kpcs", "nan", "2 500 pc", True, [1, 2] * units.kpc]
)
def test_what_is_not_a_length_is_refused(radius):
    with pytest.raises(InputError, match=r"^radius: must be"):
        validate(Survey, {"radius": radius})


@pytest.mark.parametrize("unit", [units.mag, units.ABmag])
def test_a_magnitude_may_be_in_any_system(unit):
    assert validate(MdfSettings, {"m_v": -8.8 * unit, "stars": {"feh": [-2]}}).m_v == -8.8


def test_environment_variables_are_expanded(monkeypatch, tmp_path):
    monkeypatch.setenv("STARS", str(tmp_path))
    assert validate(Footprint, {"file": "${STARS}/a"}).file == tmp_path / "a"


def test_reading_a_config_does_not_import_astropy(save):
    text = CONFIG + "  census: {kind: satellites, outer_radius: 300 kpc}\n"
    script = (
        "import sys; from hpcmdf.core import kinds\n"
        "from hpcmdf.config import config_file\n"
        "read = config_file.read_config(sys.argv[1])\n"
        "for entry in read.analyses.values():\n"
        "    read.validate(kinds.analysis_of(entry.kind).settings, entry.values)\n"
        "assert 'astropy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, save(text)], check=True)
