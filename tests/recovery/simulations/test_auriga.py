"""The reader, on files written from the data release's specification, and on a real snapshot.

Every name, column and unit below is typed from the specification (Grand et al. 2024). None is
imported from the package, so the reader and the mock writer cannot be wrong together.
"""

import shutil

import h5py
import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM

from hpcmdf.errors import InputError
from hpcmdf.io import gadget
from hpcmdf.recovery.simulations.auriga import AurigaSuite
from hpcmdf.recovery.simulations.auriga_files import StarLists
from hpcmdf.recovery.simulations.halo import MAX_PROGENITORS, ParticleSelection

SNAPSHOT = "halo_6/snapdir_127/snapshot_127.{}.hdf5"
CATALOGUE = "halo_6/groups_127/fof_subhalo_tab_127.0.hdf5"
LIST = "lists/accretedstardata/halo_6/halo_6starID_accreted_all_newmtree_{:03d}.hdf5"
COSMOLOGY = FlatLambdaCDM(50, 0.25)

# The host is on the box's face. With h = 0.5 and a = 0.8, 0.001 units are 1.6 kpc.
# ID, x, [Fe/H], V, birth time, progenitor, flag, infall time
PARTICLES = [
    (2**63 + 5, 0.012, -1.0, -5.19, 0.3, 70, 0, 0.4),  # 19.2 kpc, 1e4 Lsun
    (11, 9.990, -2.0, -2.69, 0.3, 70, 0, 0.4),  # 16 kpc, across the face, 1e3 Lsun
    (12, 0.013, -1.5, -5.19, 0.3, 70, 0, 0.4),  # 20.8 kpc
    (13, 0.001, -0.5, -5.19, 0.3, 70, 1, 0.4),  # still in its satellite
    (14, 0.001, -np.inf, -2.69, 0.3, -9, 0, 0.7),  # no iron
    (15, 0.001, -2.5, -2.69, 0.3, -9, 0, -1),  # no infall time of its own
    (16, 0.001, -1.0, -9.0, -0.3, -9, 0, 0.7),  # wind
    (17, 0.001, -1.0, -9.0, 0.3, -1, 0, -1),  # not in the merger tree
    (18, 0.100, -1.0, -9.0, 0.3, 99, 1, 0.75),  # a satellite that has lost nothing
    (19, 0.001, 0.0, -9.0, 0.3, None, 0, 0),  # in situ
    (20, 3.000, -1.0, -9.0, 0.3, None, 0, 0),  # in a distant galaxy, and so in no list
    (21, 0.001, 0.0, -9.0, -0.3, None, 0, 0),  # wind, in no list
]
BY_LIST = {124: PARTICLES[:2], 125: PARTICLES[2:4], 126: PARTICLES[4:9], 127: PARTICLES[9:10]}


def save(path, datasets, **header):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file.create_group("Header").attrs.update(header)
        for name, values in datasets.items():
            file[name] = values


def save_list(folder, number, particles):
    """A list leaves out a group that would be empty."""
    in_situ = [particle[0] for particle in particles if particle[5] is None]
    accreted = [particle for particle in particles if particle[5] is not None]
    datasets = {"Insitu/ParticleIDs": np.array(in_situ, np.uint64)} if in_situ else {}
    if accreted:
        ids, *_, progenitor, flag, infall = zip(*accreted, strict=True)
        datasets |= {
            "Exsitu/ParticleIDs": np.array(ids, np.uint64),
            "Exsitu/PeakMassIndex": progenitor,
            "Exsitu/RootIndex": np.arange(len(ids)),
            "Exsitu/AccretedFlag": np.array(flag, float),
            "Exsitu/PeakMassInfalltime": infall,
            "Exsitu/BoundFirstTime": np.full(len(ids), 0.79),
        }
    save(folder / LIST.format(number), datasets, n_ins=len(in_situ), n_acc=len(accreted))


@pytest.fixture
def suite(tmp_path):
    for chunk, particles in enumerate([PARTICLES[::2], [], PARTICLES[1::2]]):
        stars = {}
        if particles:
            ids, x, feh, v, born, *_ = zip(*particles, strict=True)
            metals, bands = np.zeros((6, 9)), np.zeros((6, 8), ">f4")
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
            "Omega0": 0.25,
            "UnitLength_in_cm": 3.085678e24,
            "NumPart_ThisFile": [0, 9, 0, 0, len(particles), 0],
        }
        save(tmp_path / SNAPSHOT.format(chunk), stars, **header)
    save(tmp_path / CATALOGUE, {"Subhalo/SubhaloPos": [(0.0, 5, 5), (1, 1, 1)]})
    for number, particles in BY_LIST.items():
        save_list(tmp_path, number, particles)
    return tmp_path


def read(folder, by_light=True, **settings):
    source = AurigaSuite(folder=folder, **settings).sources()[0]
    return source.read(ParticleSelection(20, by_light))


def assert_as_built(halo):
    order = np.argsort(halo.stars.feh)
    assert halo.stars.feh[order] == pytest.approx([-2.5, -2, -1], abs=1e-5)
    assert halo.stars.weights[order] == pytest.approx([1e3, 1e3, 1e4], rel=1e-5)
    assert list(halo.stars.dropped.values()) == [0, 1, 2, 1, 1] and halo.stars.rows == 8
    assert not halo.stars.mock
    assert halo.m_v == pytest.approx(4.81 - 2.5 * np.log10(23e3))
    order = np.argsort(halo.progenitors["progenitor_id"])
    found = {name.removeprefix("progenitor_"): x[order] for name, x in halo.progenitors.items()}
    assert list(found["id"]) == [-9, 70]
    assert found["m_v"] == pytest.approx(4.81 - 2.5 * np.log10([2e3, 31e3]))
    ages = COSMOLOGY.age(1 / np.array([0.8, 0.7, 0.4]) - 1).value
    assert found["lookback"] == pytest.approx(ages[0] - ages[1:], rel=1e-5)
    assert found["inside"] == pytest.approx([1, 11 / 31])
    assert found["feh"] == pytest.approx([-2.5, -32 / 31], abs=1e-5)


def test_reads_what_was_built(suite, monkeypatch):
    assert_as_built(read(suite))
    monkeypatch.setattr(gadget, "BLOCK_ROWS", 2)
    assert_as_built(read(suite))
    assert read(suite, by_light=False).stars.weights is None


def test_a_star_in_two_lists_counts_once_and_hides_no_list(suite):
    save_list(suite, 127, [*BY_LIST[127], BY_LIST[126][1]])
    assert_as_built(read(suite))


def test_snapshots_in_which_no_star_was_born_need_no_list(suite):
    (suite / LIST.format(124)).rename(suite / LIST.format(60))
    save_list(suite, 30, [])
    assert_as_built(read(suite))


def test_unlisted_stars_that_are_allowed_are_counted(suite):
    (suite / LIST.format(127)).unlink()
    assert read(suite, max_unlisted=0.2).stars.dropped["in no list"] == 1


def test_a_list_that_lost_the_stars_which_its_header_counts(suite):
    with h5py.File(suite / LIST.format(125), "a") as file:
        del file["Exsitu"]
    with pytest.raises(InputError, match=r"125.hdf5 has no particles in Exsitu.*n_acc"):
        read(suite)


def test_infall_times_that_are_not_scale_factors(suite):
    save_list(suite, 124, [(*particle[:-1], 7.2) for particle in BY_LIST[124]])
    with pytest.raises(InputError, match=r"124.hdf5: Exsitu/PeakMassInfalltime reaches 7.2"):
        read(suite)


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
        (LIST.format(126), "Exsitu/PeakMassIndex"),
        (LIST.format(126), "Exsitu/PeakMassInfalltime"),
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
        (LIST.format(124), "2 stars inside the radius that are in no list.*download them all"),
        (LIST.format(125), "in no list.*none for snapshot 125"),
        (LIST.format(127), "in no list.*none for snapshot 127"),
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
    for number in BY_LIST:
        save_list(suite, number, [(500 + number, *PARTICLES[0][1:])])
    with pytest.raises(InputError, match="in no list, beside 0 listed"):
        read(suite)
    with pytest.raises(InputError, match="Set `lists`"):
        read(suite, lists=suite / "elsewhere")


@pytest.mark.parametrize("dtype", [np.uint32, np.int64, np.uint64])
def test_matching_ids_agrees_with_a_dictionary(dtype):
    rng = np.random.default_rng(0)
    pool = (np.iinfo(dtype).max - rng.permutation(20_000).astype(dtype)).astype(dtype)
    listed = np.sort(rng.choice(pool, 3000, replace=False)).astype(np.uint64)
    plain = {key: place for place, key in enumerate(listed.tolist())}
    expected = [plain.get(key, -1) for key in pool.tolist()]
    in_situ = np.sort(pool[:500]).astype(np.uint64)
    places, found = StarLists(in_situ, listed, *[None] * 4).look_up(pool)
    assert list(places) == expected
    assert list(found) == [place >= 0 or k < 500 for k, place in enumerate(expected)]


def test_compressed_datasets(suite, monkeypatch):
    monkeypatch.setattr(gadget, "BLOCK_ROWS", 2)
    for chunk in 0, 2:
        with h5py.File(suite / SNAPSHOT.format(chunk), "a") as file:
            metals = file.pop("PartType4/GFM_Metals")[()]
            file.create_dataset("PartType4/GFM_Metals", data=metals, chunks=(3, 4), compression=1)
    assert_as_built(read(suite))


def test_a_label_for_each_particle_is_refused(suite):
    save_list(suite, 127, [(n, 0, 0, 0, 0, 7 * n, 0, 0.5) for n in range(MAX_PROGENITORS + 1)])
    with pytest.raises(InputError, match="over 100,000 values of PeakMassIndex"):
        read(suite)


def test_a_real_arepo_snapshot(public_data, tmp_path):
    """The published sample has no IDs, magnitudes or box, so those are added to a copy."""
    for name, path in ("snap", SNAPSHOT.format(0)), ("subhalo", CATALOGUE):
        (tmp_path / path).parent.mkdir(parents=True)
        shutil.copyfile(public_data / f"auriga/camels_{name}.hdf5", tmp_path / path)
    with h5py.File(tmp_path / SNAPSHOT.format(0), "a") as file:
        n = len(file["PartType4/Masses"])
        file["PartType4/ParticleIDs"] = np.arange(n)
        file["PartType4/GFM_StellarPhotometrics"] = np.full((n, 8), -10.0)
        file["Header"].attrs.update(
            NumFilesPerSnapshot=1, NumPart_ThisFile=[269, 0, 0, 0, n, 0], BoxSize=25_000.0
        )
        positions = file["PartType4/Coordinates"][()]
    with h5py.File(tmp_path / CATALOGUE) as file:
        offsets = (positions - file["Subhalo/SubhaloPos"][0] + 12_500) % 25_000 - 12_500
    save_list(tmp_path, 127, [(star, 0, 0, 0, 0, 5, 0, 0.5) for star in range(n)])
    (source,) = AurigaSuite(folder=tmp_path, length_unit="1 kpc").sources()

    stars = source.read(ParticleSelection(1e5, False)).stars
    assert stars.rows == 3479 and stars.dropped["no [Fe/H], or primordial"] == 19
    assert np.median(stars.feh) == pytest.approx(-0.38, abs=0.01)
    beyond = np.sum(np.linalg.norm(offsets, axis=1) * 0.90905 / 0.6711 > 300)
    stars = source.read(ParticleSelection(300, False)).stars
    assert 0 < stars.dropped["outside the radius"] == beyond < n
