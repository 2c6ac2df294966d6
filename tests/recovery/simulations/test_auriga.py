"""The reader, on files built here by hand and on the mock generator's."""

import h5py
import numpy as np
import pytest

from hpcmdf.core.work import unit_rng
from hpcmdf.errors import InputError
from hpcmdf.io import gadget
from hpcmdf.recovery.mock_files import write_mock_suite
from hpcmdf.recovery.mocks.galaxies import MockRecipe, draw_debris, draw_galaxies
from hpcmdf.recovery.simulations.auriga import AurigaSuite
from hpcmdf.recovery.simulations.auriga_lists import find
from hpcmdf.recovery.simulations.halo import MAX_PROGENITORS, ParticleSelection

SNAPSHOT = "halo_6/snapdir_127/snapshot_127.{}.hdf5"
CATALOGUE = "halo_6/groups_127/fof_subhalo_tab_127.0.hdf5"
LIST = "lists/accretedstardata/halo_6/halo_6starID_accreted_all_newmtree_{}.hdf5"

# The host is on the box's face. With h = 0.5 and a = 0.8, 0.001 units are 1.6 kpc.
# ID, x, [Fe/H], V, birth time, progenitor, flag, first bound
PARTICLES = [
    (2**63 + 5, 0.012, -1.0, -5.19, 0.3, 70, 0, 9.0),  # 19.2 kpc, 1e4 Lsun
    (11, 9.990, -2.0, -2.69, 0.3, 70, 0, 7.0),  # 16 kpc, across the face, 1e3 Lsun
    (12, 0.013, -1.5, -5.19, 0.3, 70, 0, 8.0),  # 20.8 kpc
    (13, 0.001, -0.5, -5.19, 0.3, 70, 1, -1.0),  # still in its satellite
    (14, 0.001, -np.inf, -2.69, 0.3, 4, 0, 2.0),  # no iron
    (15, 0.001, -2.5, -2.69, 0.3, 4, 0, 2.0),
    (16, 0.001, -1.0, -9.0, -0.3, 4, 0, 2.0),  # wind
    (17, 0.001, -1.0, -9.0, 0.3, -1, 0, 2.0),  # not in the merger tree
    (18, 0.100, -1.0, -9.0, 0.3, 99, 1, -1.0),  # a satellite that has lost nothing
    (19, 0.001, 0.0, -9.0, 0.3, None, 0, 0.0),  # in situ
]


def save(path, datasets, **header):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file.create_group("Header").attrs.update(header)
        for name, values in datasets.items():
            file[name] = values


def save_list(folder, number, particles, clock=1):
    ids, *_, progenitor, flag, bound = zip(*particles, strict=True)
    columns = {
        "Exsitu/ParticleIDs": np.array(ids, np.uint64),
        "Exsitu/PeakMassIndex": progenitor,
        "Exsitu/AccretedFlag": flag,
        "Exsitu/BoundFirstTime": np.multiply(bound, clock),
    }
    save(folder / LIST.format(number), columns)


@pytest.fixture
def suite(tmp_path):
    for chunk, particles in enumerate([PARTICLES[::2], [], PARTICLES[1::2]]):
        stars = {}
        if particles:
            ids, x, feh, v, born, *_ = zip(*particles, strict=True)
            metals, bands = np.zeros((5, 9)), np.zeros((5, 8), ">f4")
            metals[:, 0], metals[:, 8] = 0.7, 0.7 * 56 * 10 ** (np.array(feh) - 4.46)
            bands[:, 2] = v
            stars = {
                "PartType4/ParticleIDs": np.array(ids, np.uint64),
                "PartType4/Coordinates": [(each, 5, 5) for each in x],
                "PartType4/GFM_Metals": metals,
                "PartType4/GFM_StellarPhotometrics": bands,
                "PartType4/GFM_StellarFormationTime": born,
            }
        header = {"Time": 0.8, "HubbleParam": 0.5, "BoxSize": 10.0, "NumFilesPerSnapshot": 3}
        header |= {
            "UnitLength_in_cm": 3.085678e24,
            "NumPart_ThisFile": [0, 9, 0, 0, len(particles), 0],
        }
        save(tmp_path / SNAPSHOT.format(chunk), stars, **header)
    save(tmp_path / CATALOGUE, {"Subhalo/SubhaloPos": [(0.0, 5, 5), (1, 1, 1)]})
    save_list(tmp_path, 127, PARTICLES[:-1])
    return tmp_path


def read(folder, by_light=True, **settings):
    source = AurigaSuite(folder=folder, **settings).sources()[0]
    return source.read(ParticleSelection(20, by_light))


def assert_as_built(halo):
    order = np.argsort(halo.stars.feh)
    assert halo.stars.feh[order] == pytest.approx([-2.5, -2, -1], abs=1e-5)
    assert halo.stars.weights[order] == pytest.approx([1e3, 1e3, 1e4], rel=1e-5)
    assert list(halo.stars.dropped.values()) == [2, 1, 1]
    assert not halo.stars.mock
    assert halo.m_v == pytest.approx(4.81 - 2.5 * np.log10(23e3))
    order = np.argsort(halo.progenitors["progenitor_id"])
    found = {name.removeprefix("progenitor_"): x[order] for name, x in halo.progenitors.items()}
    assert list(found["id"]) == [4, 70]
    assert found["m_v"] == pytest.approx(4.81 - 2.5 * np.log10([2e3, 31e3]))
    assert found["lookback"] == pytest.approx([2, 8])
    assert found["inside"] == pytest.approx([1, 11 / 31])
    assert found["feh"] == pytest.approx([-2.5, -32 / 31], abs=1e-5)


def test_reads_what_was_built(suite, monkeypatch):
    assert_as_built(read(suite))
    monkeypatch.setattr(gadget, "BLOCK_ROWS", 2)
    assert_as_built(read(suite))
    assert read(suite, by_light=False).stars.weights is None


@pytest.mark.parametrize("newest", [PARTICLES[4:-1], PARTICLES[:-1]], ids=["new", "cumulative"])
def test_lists_of_several_snapshots(suite, newest):
    save_list(suite, "099", PARTICLES[:2])
    save_list(suite, 126, PARTICLES[2:4])
    save_list(suite, 127, newest)
    assert_as_built(read(suite))


def test_times_that_are_not_in_gyr(suite):
    save_list(suite, 127, PARTICLES[:-1], clock=10)
    with pytest.raises(InputError, match=r"BoundFirstTime reaches 90.*lookback_of"):
        read(suite)
    assert_as_built(read(suite, lookback_of={0: 0, 100: "10 Gyr"}))


def test_a_missing_unit_is_named_and_can_be_given(suite):
    with h5py.File(suite / SNAPSHOT.format(0), "a") as file:
        del file["Header"].attrs["UnitLength_in_cm"]
    with pytest.raises(InputError, match=r"127.0.hdf5 has no UnitLength_in_cm.*length_unit"):
        read(suite)
    assert_as_built(read(suite, length_unit="1 Mpc"))
    with h5py.File(suite / SNAPSHOT.format(0), "a") as file:
        file.create_group("Parameters").attrs["UnitLength_in_cm"] = 3.085678e24
    assert_as_built(read(suite))


@pytest.mark.parametrize(
    ("path", "name"),
    [
        (SNAPSHOT.format(2), "PartType4"),
        (SNAPSHOT.format(2), "PartType4/GFM_Metals"),
        (SNAPSHOT.format(0), "Header"),
        (CATALOGUE, "Subhalo"),
        (LIST.format(127), "Exsitu/PeakMassIndex"),
    ],
)
def test_a_missing_group_is_named(suite, path, name):
    with h5py.File(suite / path, "a") as file:
        del file[name]
    with pytest.raises(InputError, match=f"{path} has no (group|dataset) {name}"):
        read(suite)


@pytest.mark.parametrize(
    ("path", "words"),
    [
        (SNAPSHOT.format(1), "snapshot_127.1.hdf5 is missing"),
        (SNAPSHOT.format(2), "one of 3 chunks, but its folder has 2"),
        (LIST.format(127), "Set `lists`"),
    ],
)
def test_a_missing_file_is_named(suite, path, words):
    (suite / path).unlink()
    with pytest.raises(InputError, match=words):
        read(suite)


def test_a_download_that_was_cut_short(suite):
    path = suite / SNAPSHOT.format(2)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match=r"127.2.hdf5 cannot be read"):
        read(suite)


def test_lists_of_another_halo(suite):
    save_list(suite, 127, [(500, *PARTICLES[0][1:])])
    with pytest.raises(InputError, match="no accreted stars to fit"):
        read(suite)


@pytest.mark.parametrize("dtype", [np.uint32, np.int64, np.uint64])
def test_matching_ids_agrees_with_a_dictionary(dtype):
    rng = np.random.default_rng(0)
    pool = (np.iinfo(dtype).max - rng.permutation(20_000).astype(dtype)).astype(dtype)
    listed = np.sort(rng.choice(pool, 3000, replace=False)).astype(np.uint64)
    plain = {key: place for place, key in enumerate(listed.tolist())}
    expected = [(k, plain[key]) for k, key in enumerate(pool.tolist()) if key in plain]
    assert list(zip(*find(pool, listed), strict=True)) == expected
    assert not len(find(pool, listed[:0])[0])


def test_compressed_datasets(suite, monkeypatch):
    monkeypatch.setattr(gadget, "BLOCK_ROWS", 2)
    for chunk in 0, 2:
        with h5py.File(suite / SNAPSHOT.format(chunk), "a") as file:
            metals = file.pop("PartType4/GFM_Metals")[()]
            file.create_dataset("PartType4/GFM_Metals", data=metals, chunks=(3, 4), compression=1)
    assert_as_built(read(suite))


def test_a_label_for_each_particle_is_refused(suite):
    save_list(suite, 127, [(n, 0, 0, 0, 0, 7 * n, 0, 9.0) for n in range(MAX_PROGENITORS + 1)])
    with pytest.raises(InputError, match="over 100,000 values of PeakMassIndex"):
        read(suite)


def test_a_mock_comes_back_as_it_was_drawn(tmp_path):
    write_mock_suite(tmp_path, haloes=1, particles=5000, late=0.3)
    recipe, rng = MockRecipe(particles=5000, late=0.3), unit_rng(0, "halo_1")
    galaxies = draw_galaxies(recipe, rng)
    debris = draw_debris(galaxies, recipe, rng)
    halo = read(tmp_path)
    assert halo.stars.mock and len(halo.stars.feh) >= 5000
    assert np.sort(halo.stars.feh) == pytest.approx(
        np.sort(debris.feh[(debris.distance < 20) & (debris.feh > -6)]), abs=1e-5
    )
    assert halo.stars.dropped["still in a satellite"] == np.sum(~debris.stripped) > 0
    found, drawn = np.argsort(-halo.progenitors["progenitor_m_v"]), np.argsort(galaxies.luminosity)
    assert halo.progenitors["progenitor_m_v"][found] == pytest.approx(
        4.81 - 2.5 * np.log10(galaxies.luminosity[drawn]), abs=1e-4
    )
    assert halo.progenitors["progenitor_lookback"][found] == pytest.approx(galaxies.lookback[drawn])
    with pytest.raises(InputError, match="already holds haloes"):
        write_mock_suite(tmp_path, haloes=1)
