"""One host, written in every layout, gives one answer."""

import h5py
import numpy as np
import pytest
from astropy.table import Table

import hpcmdf
from hpcmdf.errors import InputError
from hpcmdf.satellites.hosts.catalogues import merger_trees
from hpcmdf.satellites.hosts.catalogues import rows as catalogue_rows
from hpcmdf.satellites.hosts.catalogues import subhaloes as catalogues
from hpcmdf.satellites.hosts.profile import r200_of, surviving_fraction

from ..plain_census import einasto_host

H, BOX, M200 = 0.68, 50.0, 1.5e12
OFFSETS = einasto_host(1200, edge=500)
V_PEAK = np.where(np.arange(1200) % 3, 15.0, 7.0)
AS_IS = {"halo_mass": None, "depletion": False}


def in_box():
    """In Mpc/h, across two faces. The host is row 700, and a cluster lies far off."""
    centre = np.array([0.05, 49.9, 20])
    table = Table({"id": np.arange(1200) + 10**15, "mass": np.full(1200, 1e8), "vpeak": V_PEAK})
    table["position"] = (centre + OFFSETS * H / 1000) % BOX
    table.insert_row(700, (7, M200 * H, 200, centre))
    table.add_row((8, 1e14, 900, [25, 25, 25]))
    table.add_row((9, M200 * H, 200, [25.2, 25, 25]))  # Of the right mass, but in the cluster.
    table.add_row((10, 1e8, 20, [49.99, 0.001, 0.001]))
    table["x"], table["y"], table["z"] = table["position"].T
    return table


def counts(hosts, **settings):
    return hpcmdf.count_satellites(hosts, pointings=20, **settings).n_brighter_than(0)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    path = tmp_path_factory.mktemp("host") / "host.npz"
    np.savez(path, position=OFFSETS, vpeak=V_PEAK)
    return {"file": path, "position": "position", "length_unit": "kpc", "m200": M200}


@pytest.fixture
def boxed(tmp_path):
    in_box()["id", "mass", "vpeak", "x", "y", "z"].write(tmp_path / "box.csv")
    return {
        "file": tmp_path / "box.csv",
        "length_unit": "Mpc/h",
        "h": H,
        "box": BOX,
        "id": "id",
        "mass": "mass",
        "mass_unit": "Msun/h",
    }


def assert_same(first, second):
    """Rounding may move a tracer across an edge, and so change a rare realization."""
    assert np.mean(np.isclose(first, second)) > 0.95


def test_the_cut_the_rescaling_and_the_depletion(plain):
    census = hpcmdf.count_satellites(plain, pointings=1)
    radii = np.sort(np.linalg.norm(OFFSETS[V_PEAK >= 10], axis=1)) * (1e12 / M200) ** (1 / 3)
    radii, tracers = radii[radii <= 308], census.of_hosts("tracers")
    assert np.linalg.norm(tracers[:, :3], axis=1) == pytest.approx(radii, rel=1e-5)
    assert tracers[:, 3] == pytest.approx(surviving_fraction(radii / r200_of(1e12)), rel=1e-4)
    assert ("host.npz", "v_peak below 10 km/s", 400) in map(tuple, census.section().dropped)
    assert np.array_equal(counts(plain, **AS_IS), counts([OFFSETS[V_PEAK >= 10]]))


def test_depletion_in_the_kernel_equals_thinning_beforehand(plain):
    rng, host = np.random.default_rng(0), OFFSETS[V_PEAK >= 10]
    chance = surviving_fraction(np.linalg.norm(host, axis=1) / r200_of(M200))
    thinned = counts([host[rng.random(len(host)) < chance] for _ in range(100)])
    depleted = hpcmdf.count_satellites(plain, halo_mass=None).n_brighter_than(0)
    assert depleted.mean() == pytest.approx(thinned.mean(), rel=0.02)
    assert depleted.mean() > 1.05 * hpcmdf.count_satellites([host]).n_brighter_than(0).mean()


@pytest.mark.parametrize("choice", [{}, {"host_id": 7}, {"host_mass": [1e12, "2e12 Msun"]}])
def test_a_host_across_a_periodic_boundary(plain, boxed, choice):
    assert_same(counts(boxed | choice), counts(plain))


def test_a_list_too_large_to_keep_is_read_again(boxed, monkeypatch):
    hosts = boxed | {"where": {"vpeak": {"above": 8}}}
    kept = hpcmdf.count_satellites(hosts, pointings=20)
    monkeypatch.setattr(catalogue_rows, "MOST_BYTES_KEPT", 100)
    streamed = hpcmdf.count_satellites(hosts, pointings=20)
    assert np.array_equal(kept.n_brighter_than(0), streamed.n_brighter_than(0))
    assert kept.section().dropped["rows"][-1] == streamed.section().dropped["rows"][-1] == 400


def test_shuffled_rows_give_the_same_answer(boxed):
    before = counts(boxed)
    table = Table.read(boxed["file"])
    table[np.random.default_rng(0).permutation(len(table))].write(boxed["file"], overwrite=True)
    assert np.array_equal(counts(boxed), before)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"length_unit": "kpc/h", "host_id": 7}, "wrong unit"),
        ({"length_unit": "kpc/h"}, "wrong unit"),
        ({"length_unit": "Gpc/h"}, "wrong unit"),
        ({"length_unit": "km/s"}, "not a unit like kpc"),
        ({"length_unit": None}, "Set `length_unit`"),
        ({"h": None}, "Set `h`"),
        ({"box": None}, "periodic box"),
        ({"length_unit": "Mpc", "mass_unit": "Msun"}, "`h` has no effect"),
        ({"all_chunks": False}, "only with `layout: subfind`"),
        ({"mass": None, "m200": M200, "mass_definition": "vir"}, "describes the `mass` column"),
        ({"mass": "M500c"}, "not M500c"),
        ({"host_id": 11}, "no halo with id 11"),
        ({"mass_unit": "1e10 Msun/h"}, "0 distinct haloes"),
        ({"v_peak": "v_peak"}, "Did you mean 'vpeak'"),
        ({"host_id": 7, "mass": None}, "gives no mass"),
        ({"file": "nowhere/*.csv"}, "No file matches"),
    ],
)
def test_mistakes_are_explained(boxed, change, message):
    with pytest.raises(InputError, match=message):
        counts(boxed | change)


def test_a_whole_box_read_in_the_wrong_unit_is_refused(tmp_path):
    rng = np.random.default_rng(0)
    box = Table(rng.uniform(0, 700, (3000, 3)), names=list("xyz"))
    box["vpeak"], box["mass"] = 20, np.r_[1e12, np.full(2999, 1e9)]
    box.write(tmp_path / "box.fits")
    hosts = {"file": tmp_path / "box.fits", "length_unit": "kpc", "mass": "mass", "box": 700}
    with pytest.raises(InputError, match="wrong unit"):
        counts(hosts)


@pytest.mark.parametrize("layout", ["rockstar", "consistent-trees"])
def test_rockstar_lists_state_their_own_units(plain, tmp_path, layout):
    headers = {
        "rockstar": f"#ID Mvir Rs X Y Z Vpeak\n#a = 1.000000\n#Om = 0.3; Ol = 0.7; h = {H}\n"
        f"#Box size: {BOX:f} Mpc/h",
        "consistent-trees": "#id(0) mvir(1) rs(2) x(3) y(4) z(5) Vpeak(6)\n"
        f"#Omega_M = 0.3; Omega_L = 0.7; h0 = {H}\n#Full box size = {BOX:f} Mpc/h",
    }
    rows = [
        " ".join(map(str, [r["id"], r["mass"], 20, *r["position"], r["vpeak"]])) for r in in_box()
    ]
    (tmp_path / "out.list").write_text("\n".join([headers[layout], *rows]))
    hosts = {"file": tmp_path / "out.list", "layout": layout}
    assert_same(counts(hosts, **AS_IS), counts(plain, **AS_IS))
    r200 = hpcmdf.count_satellites(hosts, pointings=1, **AS_IS).of_hosts("r200")
    assert r200 == pytest.approx(r200_of(0.84 * M200), rel=0.01)


def test_subfind_chunks_are_read_together(plain, tmp_path):
    table = in_box()
    groups = table[[700, 1201]]
    for number, rows in enumerate([table[:500], table[:0], table[500:]]):
        with h5py.File(tmp_path / f"fof_subhalo_tab_127.{number}.hdf5", "w") as file:
            file.create_group("Header").attrs.update(NumFiles=3, BoxSize=BOX, Time=1.0)
            file.create_group("Parameters").attrs.update(
                HubbleParam=H, UnitLength_in_cm=3.085678e24
            )
            subhalo, group = file.create_group("Subhalo"), file.create_group("Group")
            if len(rows):
                subhalo["SubhaloPos"], subhalo["SubhaloVmax"] = rows["position"], rows["vpeak"]
            if number == 0:
                group["GroupPos"] = groups["position"]
                group["Group_M_Crit200"] = groups["mass"] / 1e10
    hosts = {"file": tmp_path / "fof_subhalo_tab_127.0.hdf5", "layout": "subfind"}
    with pytest.raises(InputError, match="Did you mean 'SubhaloVmax'"):
        counts(hosts)
    hosts["v_peak"] = "SubhaloVmax"
    assert_same(counts(hosts), counts(plain))
    assert_same(counts(hosts | {"file": tmp_path / "fof*", "host_id": 0}), counts(plain))
    (tmp_path / "fof_subhalo_tab_127.1.hdf5").unlink()
    with pytest.raises(InputError, match="one of 3 chunks, of which 2"):
        counts(hosts)


def test_the_authors_layout_is_not_depleted_twice(plain, tmp_path):
    with h5py.File(tmp_path / "Aq.hdf5", "w") as file:
        for name in ["Original", "Original+Orphan", "Original+Orphan+Baryons"]:
            file[f"{name}/cop"] = np.r_[OFFSETS / 1000, [[0, 0, 0], [3, 0, 0]]] + 57
            file[f"{name}/vpeak"] = np.r_[V_PEAK, 210, 80]
            file[f"{name}/FOFCentre"] = np.r_[np.zeros(1200, int), 1, 1]
    hosts = {"file": tmp_path / "Aq.hdf5", "layout": "newton", "m200": M200}
    assert_same(counts(hosts), counts(plain, depletion=False))
    assert_same(counts(hosts | {"table": "Original+Orphan"}), counts(plain))


def write_aquarius(folder, letter, m200):
    """As the authors' README has it. Another central halo is faster than the host in row 0."""
    offsets = OFFSETS * (m200 / M200) ** (1 / 3)
    with h5py.File(folder / f"Aq-{letter}2_processed_trees.hdf5", "w") as file:
        for name in ["Original", "Original+Orphan", "Original+Orphan+Baryons"]:
            file[f"{name}/cop"] = np.r_[[[0, 0, 0], [9, 0, 0]], offsets / 1000] + 57
            file[f"{name}/vpeak"] = np.r_[160, 300, V_PEAK]
            file[f"{name}/FOFCentre"] = np.r_[1, 1, np.zeros(1200, int)]


def test_naming_the_aquarius_files_is_enough(plain, tmp_path):
    masses = [1.839e12, 0.819e12, 1.774e12, 1.774e12, 1.185e12]
    for letter, m200 in zip("ABCDE", masses, strict=True):
        write_aquarius(tmp_path, letter, m200)
    expected = counts([plain] * 5, depletion=False)
    assert_same(counts(str(tmp_path / "*.hdf5")), expected)
    hosts = {"file": tmp_path / "Aq-*.hdf5", "layout": "newton"}
    assert_same(counts(hosts), expected)
    with pytest.raises(InputError, match="one `m200` cannot be right"):
        counts(hosts | {"m200": 1.842e12})
    one = {"file": tmp_path / "Aq-B2_processed_trees.hdf5", "m200": 2e12}
    r200 = hpcmdf.count_satellites(one, pointings=1, **AS_IS).of_hosts("r200")
    assert r200 == pytest.approx(r200_of(2e12))


def test_a_setting_given_at_its_default_overrides_the_aquarius_layout(tmp_path):
    write_aquarius(tmp_path, "A", M200)
    file = tmp_path / "Aq-A2_processed_trees.hdf5"
    [(usual, _)] = catalogues.Catalogue(file=file).parts()
    [(given, _)] = catalogues.Catalogue(file=file, position=["x", "y", "z"]).parts()
    assert (usual.position, given.position) == (("cop",), ("x", "y", "z"))


@pytest.mark.parametrize(
    ("column", "share"),
    [("M200c", 1), ("Mvir", 0.84), ("m200b", 0.75), ("Mpeak", 0.84), ("M200c_msun", 1)],
)
def test_a_mass_is_converted_as_its_name_says(tmp_path, column, share):
    (tmp_path / "out.list").write_text(
        f"#ID {column} Rs X Y Z Vpeak\n#a = 1.0\n#Om = 0.3; Ol = 0.7; h = {H}\n"
        f"7 {M200 * H} 20 1 1 1 200\n8 1e8 1 1.1 1 1 20\n"
    )
    hosts = read_hosts(file=tmp_path / "out.list", layout="rockstar", mass=column)[1]
    assert hosts["m200"] == pytest.approx(share * M200, rel=0.02 * (share < 1) + 1e-9)


def write_trees(path, haloes):
    """Each halo has lost half its peak Vmax, and once swallowed a faster halo of lower mass."""
    lines = [
        "#scale(0) id(1) desc_scale(2) desc_id(3) num_prog(4) pid(5) Mvir(6) rs(7) mmp?(8) "
        "vmax(9) x(10) y(11) z(12)",
        f"#Omega_M = 0.3; Omega_L = 0.7; h0 = {H}",
        f"#Full box size = {BOX:f} Mpc/h",
        "#Scale: Scale factor of halo.",
        f"{len(haloes):<12}",
    ]
    for halo in haloes:
        root, mass, peak = 10 * (halo["id"] + 10**16), halo["mass"], halo["vpeak"]
        place = " ".join(map(str, halo["position"]))
        lines += [
            f"#tree {root}",
            f"1.00000 {root} 0.00000 -1 2 -1 {mass} 20 1 {peak / 2} {place}",
            f"0.80000 {root + 1} 1.00000 {root} 1 -1 {mass} 20 1 {peak * 0.6} {place}",
            f"0.80000 {root + 2} 1.00000 {root} 0 -1 {mass / 9} 20 0 {peak * 2} {place}",
            f"0.50000 {root + 3} 0.80000 {root + 1} 0 -1 {mass} 20 1 {peak} {place}",
        ]
    path.write_text("\n".join(lines) + "\n")


def test_merger_trees_give_the_last_snapshot_with_its_peak_velocities(plain, tmp_path, monkeypatch):
    monkeypatch.setattr(merger_trees, "BLOCK_LINES", 333)
    table = in_box()
    for number, rows in enumerate([table[:500], table[:0], table[500:]]):
        write_trees(tmp_path / f"tree_0_0_{number}.dat", rows)
    hosts = {"file": tmp_path / "tree_*.dat", "layout": "consistent-trees"}
    assert_same(counts(hosts, **AS_IS), counts(plain, **AS_IS))
    assert list(read_hosts(**hosts)[1]["id"]) == [10**17 + 70]
    reader, earlier = read_hosts(**hosts, where={"scale": 0.5})
    assert list(earlier["id"]) == [10**17 + 73]
    assert reader.units.length == pytest.approx(500 / H)

    last = tmp_path / "tree_0_0_2.dat"
    last.write_text(last.read_text().rpartition("#tree")[0])
    with pytest.raises(InputError, match="should hold 704 trees, but has 703"):
        counts(hosts)
    last.write_text(last.read_text()[:-70])
    with pytest.raises(InputError, match="damaged row"):
        counts(hosts)


def test_orphans_may_come_in_a_second_file(plain, tmp_path):
    np.savez(tmp_path / "resolved.npz", position=OFFSETS[:800], vpeak=V_PEAK[:800])
    np.savez(tmp_path / "orphans.npz", position=OFFSETS[800:], vpeak=V_PEAK[800:])
    split = plain | {"file": tmp_path / "resolved.npz", "orphans": tmp_path / "orphans.npz"}
    assert np.array_equal(counts(split), counts(plain))


def test_many_hosts_in_one_host_centred_table(plain, tmp_path):
    table = Table(
        np.r_[OFFSETS, OFFSETS * 1.2, [[np.nan] * 3]], names=["X (kpc)", "Y (kpc)", "Z (kpc)"]
    )
    table["Vpeak"], table["host"] = np.r_[V_PEAK, V_PEAK, 20], ["Hera"] * 1200 + ["Zeus"] * 1201
    table["M"] = M200
    table.write(tmp_path / "suite.csv")
    hosts = {"file": tmp_path / "suite.csv", "group_by": "host", "mass": "M"}
    census = hpcmdf.count_satellites(hosts, pointings=1)
    assert census.host_names == ["suite:Hera", "suite:Zeus"]
    assert ("suite.csv", "no position", 1) in map(tuple, census.section().dropped)
    assert np.array_equal(counts(hosts | {"host_id": "Hera"}), counts(plain))
    for name, message in ("HERA", "'HERA' and 'Hera'"), ("", "row 6 names no host"):
        table["host"][5] = name
        table.write(hosts["file"], overwrite=True)
        with pytest.raises(InputError, match=message):
            counts(hosts)


@pytest.mark.parametrize(
    ("hosts", "number"),
    [
        ({"file": "elvis/elvis_*.dat", "layout": "elvis"}, 24),
        (
            {
                "file": "mao2015_subhaloes.npz",
                "group_by": "host_id",
                "position": ["x_kpc", "y_kpc", "z_kpc"],
                "length_unit": "kpc",
                "v_peak": "vpeak_kms",
                "mass": "host_mvir_msun",
                "mass_definition": "vir",
            },
            43,
        ),
    ],
)
def test_every_public_host_runs(public_data, hosts, number):
    hosts = hosts | {"file": public_data / "subhaloes" / hosts["file"]}
    found = counts(hosts)
    assert len(found) == number * 6 * 20
    assert np.all((found >= 42) & (found < 1e4))


def test_the_hosts_of_an_elvis_pair_are_its_first_two_rows(public_data):
    for file in sorted(public_data.glob("subhaloes/elvis/*.dat")):
        rows = np.loadtxt(file)[:2]
        rows = rows[np.argsort(rows[:, 0])]
        hosts = read_hosts(file=file, layout="elvis")[1]
        assert list(hosts["id"]) == list(rows[:, 0])
        assert np.all((hosts["m200"] < rows[:, 9]) & (hosts["m200"] > 0.65 * rows[:, 9]))


def read_hosts(**settings):
    catalogue = catalogues.Catalogue(**settings)
    reader = catalogue_rows.CatalogueRows(*catalogue.parts()[0])
    return reader, catalogues.find_hosts(reader)


def test_a_real_consistent_trees_list(public_data):
    file = public_data / "subhaloes/hlist_0.07812.list"
    rows = np.loadtxt(file)
    subhalo = rows[rows[:, 5] > 0][0]
    reader, hosts = read_hosts(file=file, layout="consistent-trees", host_id=int(subhalo[5]))
    (host,) = rows[rows[:, 1] == subhalo[5]]
    r200 = reader.units.r200(hosts["m200"])
    assert r200 == pytest.approx(host[11] * 0.07812 / 0.68, rel=0.1)
    (found,) = catalogues.subhaloes(reader, hosts, r200 * 1.1, 10)
    expected = (subhalo[17:20] - host[17:20]) * 1000 * 0.07812 / 0.68
    assert np.linalg.norm(found - expected, axis=1).min() < 1e-3


def test_a_real_subfind_chunk(public_data):
    file = public_data / "subhaloes/fof_subhalo_tab_264.19.hdf5"
    reader, hosts = read_hosts(
        file=file, layout="subfind", all_chunks=False, v_peak="SubhaloVmax", host_id=0
    )
    assert hosts["m200"] == pytest.approx(1143.09e10 / 0.6774, rel=1e-4)
    assert reader.units.r200(hosts["m200"]) == pytest.approx(366.4 / 0.6774, rel=0.03)
    (found,) = catalogues.subhaloes(reader, hosts, np.array([30_000.0]), 10)
    with h5py.File(file) as data:
        offsets = (data["Subhalo/SubhaloPos"][()] - data["Group/GroupPos"][0] + 250) % 500 - 250
    distances = np.linalg.norm(offsets, axis=1) * 1000 / 0.6774
    assert len(found) == np.sum((distances > 1) & (distances < 30_000)) > 0
