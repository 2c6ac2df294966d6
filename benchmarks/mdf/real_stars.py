"""Default fits of real dwarfs and of the halo. It prints a table of docs/mdf-validation.md.

HPCMDF_DATA=... python -m benchmarks.mdf.real_stars
"""

import os
from pathlib import Path

import hpcmdf
from hpcmdf.core.counts import with_interval

FOLDER = Path(os.environ["HPCMDF_DATA"]) / "metallicities"
KIRBY = {"For": -13.4, "LeoI": -12.0, "Scl": -11.1, "LeoII": -9.8, "Sex": -9.3, "Dra": -8.8}
KIRBY |= {"UMi": -8.8, "CVnI": -8.6}


def table(file, feh, feh_err, **where):
    return {"file": FOLDER / file, "feh": feh, "feh_err": feh_err, "where": where}


def kirby(name):
    return table("kirby2010.mrt", "[Fe/H]", "e_[Fe/H]", dSph=name)


def cases():
    for name, m_v in KIRBY.items():
        yield name, {"feh": kirby(name), "m_v": m_v}
    sculptor = {
        "kirby10": kirby("Scl"),
        "hill19": table("hill19_sculptor.fits", "__Fe_H_", "e__Fe_H_"),
        "kirby18": table("kirby18.txt", "FeH", "e_FeH", System="Sculptor"),
    }
    samples = {name: {"stars": stars} for name, stars in sculptor.items()}
    yield "Scl, three tables", {"samples": samples, "m_v": -11.1}
    yield "Sagittarius", {"feh": table("apogee_sgr.fits", "FE_H", "FE_H_ERR"), "m_v": -13.5}
    members = table("ji2021_table4.csv", "[Fe/H]2", "e_[Fe/H]2", Mm={"above": 0.5})
    yield "Antlia 2", {"feh": members, "m_v": -9.9}
    giants = table("Xue2014KGiant14.txt", "FeH", "e_FeH")
    yield "K giants", {"feh": giants, "m_v": -17.7, "m_v_err": 0.5}


if __name__ == "__main__":
    print(
        "| Stars | Number | Converged | Predictive p | Within 4 mag of the host | N(<-7) ", end=""
    )
    print("| Chance of a merger above 1:10 |\n" + "|---" * 7 + "|")
    for name, settings in cases():
        fit = hpcmdf.fit_mdf(**settings)
        counts = [with_interval(fit.n_brighter_than(m_v)) for m_v in (settings["m_v"] + 4, -7)]
        cells = [name, f"{fit.n_stars:,}", "yes" if fit.converged else "no"]
        cells += [f"{fit.predictive_p:.2f}", *counts, f"{fit.merger_chance():.0%}"]
        print(f"| {' | '.join(cells)} |", flush=True)
