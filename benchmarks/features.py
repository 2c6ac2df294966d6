"""Times every feature through its function and its command, for docs/performance.md.

    python benchmarks/features.py [--cpu] [--authors CHECKOUT] [GROUP ...]

Everything runs on one core. The rows that need public data run if HPCMDF_DATA is set.
"""

import argparse
import contextlib
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import census_scale
import census_speed
import numpy as np
import star_tables
from astropy.table import Table
from threadpoolctl import threadpool_limits

import hpcmdf
from hpcmdf.api import compute
from hpcmdf.engine.in_memory import UnitComputer
from hpcmdf.engine.status import status_of
from hpcmdf.engine.storage.folder import RunFolder
from hpcmdf.engine.storage.gather import gather
from hpcmdf.mdf.stars.reading import read_stars
from hpcmdf.mdf.stars.sources import StarTable
from hpcmdf.recovery.mock_files import write_mock_suite
from hpcmdf.recovery.simulations.auriga import AurigaSuite
from hpcmdf.recovery.simulations.halo import ParticleSelection
from hpcmdf.report import write_report
from hpcmdf.satellites.hosts.catalogues.subhaloes import catalogue_units
from hpcmdf.satellites.realizations.settings import CensusSettings

CENSUS = {"kind": "satellites"}
DWARF = {"m_v": -13.6, "galaxies": [{"m_v": -13.5}, {"m_v": -9.5, "number": 3}]}
HALO = {
    "m_v": -17.7,
    "galaxies": [{"m_v": -17.5}, {"m_v": -14.5, "number": 2}, {"m_v": -10.5, "number": 8}],
}
ASTROPY_FORMATS = {
    "ecsv": ("ascii.ecsv", 1_000_000),
    "vot": ("votable", 1_000_000),
    "mrt": ("ascii.mrt", 100_000),
}

clock = time.perf_counter


def cpu_time():
    return sum(os.times()[:4])


def seconds(work):
    start = clock()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        work()
    return clock() - start


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    options = {"env": os.environ | environment, "capture_output": True, "input": b"", "check": True}
    return seconds(lambda: subprocess.run(command, **options))


def command(*arguments, **environment):
    return python("-m", "hpcmdf", *arguments, **environment)


def config(**analyses):
    Path("config.yaml").write_text(json.dumps({"analyses": analyses}, default=str))
    return "config.yaml"


def run(analysis, folder=None, **environment):
    folder = folder or tempfile.mkdtemp(dir=".")
    return command("run", config(only=analysis), "-o", folder, "--workers", 1, **environment)


def both_ways(analysis, folder=None):
    settings = {key: value for key, value in analysis.items() if key != "kind"}
    return seconds(lambda: repr(compute(analysis["kind"], settings))), run(analysis, folder)


def fit(host, n_stars, **settings):
    stars = {"mock": 1, "n_stars": n_stars, "galaxies": host["galaxies"]}
    return {"kind": "mdf", "m_v": host["m_v"], "stars": stars, **settings}


def starting(_):
    yield "Start: `import hpcmdf`, `--help`", "", python("-c", "import hpcmdf"), command("--help")
    for name, analysis in {"census": CENSUS, "fit": fit(DWARF, 15)}.items():
        cache = {"NUMBA_CACHE_DIR": str(Path("cache", name).resolve())}
        cold, warm = run(analysis, **cache), run(analysis, **cache)
        yield f"First compilation, {name}", "once for each installation", None, cold - warm


def reading(_):
    """The command is `check`, which also plans the fit."""
    for ending in ["fits", "hdf5", "npz", "parquet", "csv", "csv.gz", *ASTROPY_FORMATS]:
        format, most = ASTROPY_FORMATS.get(ending, (None, 1_000_000))
        for rows in 1000, most:
            path = Path(f"stars-{rows}.{ending}").resolve()
            if format:
                star_tables.write(Path("plain.npy"), rows)
                Table(np.load("plain.npy")).write(path, format=format)
            else:
                star_tables.write(path, rows)
            stars = {"file": path, "feh": "feh", "feh_err": "feh_err"}
            if rows == 1000:
                read_stars(StarTable(**stars))  # Imports the format's reader.
            function = seconds(lambda stars=stars: read_stars(StarTable(**stars)))
            checked = command("check", config(only={"kind": "mdf", "m_v": -17.7, "stars": stars}))
            yield f"Read stars, {ending}", f"{rows:,} rows", function, checked
    for rows in 1000, 1_000_000:
        yield (
            "`init mdf FILE`, csv",
            f"{rows:,} rows",
            None,
            command("init", "mdf", f"stars-{rows}.csv"),
        )


def fitting(_):
    yield "MDF fit", "600 stars", *both_ways(fit(DWARF, 600))
    yield "MDF fit, leaky boxes", "600 stars", *both_ways(fit(DWARF, 600, shape="leaky-box"))
    yield "MDF fit", "20,000 stars", *both_ways(fit(HALO, 20_000))
    yield "MDF fit", "1,000,000 stars", *both_ways(fit(HALO, 1_000_000))
    for particles in 500, 200_000:
        folder = f"suite-{particles}"
        write_mock_suite(folder, haloes=1, particles=particles)
        suite = {"kind": "recovery", "auriga": {"folder": folder}, "relation": "auriga"}
        read = partial(AurigaSuite(folder=folder).sources()[0].read, ParticleSelection(20, True))
        read()  # Warms the page cache.
        size = f"{particles:,} particles fitted"
        yield "Read a snapshot", size, seconds(read), command("check", config(only=suite))
        yield "Read, fit and score it", size, *both_ways(suite)


def counting(options):
    function, _ = both_ways(CENSUS)
    whole = min(run(CENSUS) for _ in range(3))
    yield "Census", "30,000 realizations", function, whole
    if options.authors:
        theirs = (
            census_speed.authors_estimator(options.authors) * 30_000 / census_speed.REALIZATIONS
        )
        label = f"The authors' estimator alone: {theirs / whole:.1f} times our command"
        yield label, "30,000 realizations", theirs, None
    for size, pointings in ("30,000", 1000), ("10,000,000", census_scale.POINTINGS):
        size, folder = f"{size} realizations", f"census-{pointings}"
        times = both_ways(CENSUS | {"pointings": pointings}, folder)
        if pointings > 1000:
            yield "Census", size, *times
        yield (
            "Its gather",
            size,
            seconds(partial(gather, RunFolder(Path(folder)))),
            command("gather", folder),
        )
        yield "Its table", size, seconds(hpcmdf.load(folder)["only"].table), None
        yield "Its report", size, seconds(partial(write_report, folder)), command("report", folder)
    for mocks in 20, 200:
        surveys = {"kind": "census-mocks", "mocks": mocks}
        yield "Mock surveys", f"{mocks} mocks", *both_ways(surveys)
    for hosts in 20, 200:
        census_scale.write_list(Path("hlist"), hosts)
        listed = {"hosts": {"file": "hlist", "layout": "consistent-trees"}}
        ((unit, _),) = catalogue_units(CensusSettings(**listed))
        size = f"{census_scale.ROWS:,} rows, {hosts} hosts"
        yield (
            "Read a text list of haloes",
            size,
            seconds(partial(UnitComputer(0), unit)),
            command("check", config(only=CENSUS | listed)),
        )
        yield "Read it, and count", size, *both_ways(CENSUS | listed)
    if data := os.environ.get("HPCMDF_DATA"):
        for name, size, files in [
            ("via-lactea", "20,048 rows, 1 host", "vltwosubs.txt"),
            ("elvis", "38,431 rows, 24 hosts", "elvis/elvis_*.dat"),
        ]:
            hosts = {"file": f"{data}/subhaloes/{files}", "layout": name}
            yield f"Census, {name} files", size, *both_ways(CENSUS | {"hosts": hosts})
        files = {"sdss": "P-SDSS9-r.fits", "des": "des-round19-poly.txt"}
        real = [{"name": name, "footprint": f"{data}/footprints/{files[name]}"} for name in files]
        yield (
            "Census, real footprints",
            "30,000 realizations",
            *both_ways(CENSUS | {"surveys": real}),
        )


def campaigns(_):
    """The fits read copies of one table, so that one is computed and every result is full size."""
    feh = np.random.default_rng(0).normal(-1.2, 0.3, 600)
    for fits in 2, 1000:
        files = [f"copy-{number}.npy" for number in range(fits)]
        for file in files:
            np.save(file, feh)
        sweep = {"kind": "mdf", "m_v": -13.6, "sweep": {"stars.file": files}}
        name, size = f"fits-{fits}", f"{fits:,} fits"
        folder = RunFolder(Path(name))
        run(sweep, name)
        yield "`check`", size, None, command("check", "config.yaml")
        submit = ["submit", "config.yaml", "-o", "job", "--site", "generic", "--dry-run"]
        yield "`submit --dry-run`", size, None, command(*submit)
        yield "`run`, with nothing left to do", size, None, run(sweep, name)
        yield "Status", size, seconds(partial(status_of, folder)), command("status", name)
        yield "Gather", size, seconds(partial(gather, folder)), command("gather", name)
        yield "Load", size, seconds(partial(hpcmdf.load, name)), None
        yield "The sweep's table", size, seconds(hpcmdf.load(name)["only"].table), None
        yield "Report", size, seconds(partial(write_report, name)), command("report", name)


GROUPS = {group.__name__: group for group in (starting, reading, fitting, counting, campaigns)}


def main():
    global clock
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("--authors", type=os.path.abspath, help="as for census_speed.py")
    options = parser.parse_args()
    clock = cpu_time if options.cpu else clock
    print("| Feature | Input | Function, s | Command, s |\n|---|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), threadpool_limits(1):
        for analysis in CENSUS, fit(DWARF, 15):
            both_ways(analysis)  # Imports, and fills the cache of kernels.
        for name in options.groups or GROUPS:
            for feature, size, *times in GROUPS[name](options):
                cells = ["" if t is None else f"{t:.{1 if t >= 1 else 2}f}" for t in times]
                print("|", " | ".join([feature, size, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
