"""How a table's columns are headed in a paper: in LaTeX, with their units."""

HEADINGS = {
    # Counts against magnitude. "n" also heads a bare p16, median and p84 beside an m_v.
    "m_v": "$M_V$",
    "n": "$N(<M_V)$",
    "bin": "$N$ in the bin",
    "prior": "Prior $N(<M_V)$",
    "new": r"$N_\mathrm{new}$",
    "true": r"$N_\mathrm{true}$",
    "observed": r"$N_\mathrm{used}$",
    # Fits
    "m_v_err": r"$\sigma(M_V)$",
    "n_stars": r"$N_\mathrm{stars}$",
    "m_v_bright": "$M_1$",
    "n_bright": "$N(<M_1)$",
    "m_v_all": "$M_2$",
    "n_all": "$N(<M_2)$",
    "main_m_v": r"Brightest $M_V$",
    "log_evidence": r"$\ln Z$",
    "difference": r"$\Delta \ln Z$",
    "predictive_p": "$p$",
    "p_value": "$p$",
    # Satellites and their hosts
    "halo_mass": r"$M_{200}$ ($M_\odot$)",
    "outer_radius": r"$R_\mathrm{out}$ (kpc)",
    "v_peak": r"$V_\mathrm{peak}$ (km s$^{-1}$)",
    "distance_kpc": "$D$ (kpc)",
    "extent_kpc": "Extent (kpc)",
    "alpha": r"$\alpha$",
    "r_2_kpc": "$r_{-2}$ (kpc)",
    "c200": "$c_{200}$",
    "lmc": "LMC",
    "p_lmc": r"$P_\mathrm{LMC}$",
    "p_galaxy": r"$P_\mathrm{galaxy}$",
    "to_m_v": "To $M_V$",
    # Tests against a known truth
    "inside_68": r"In 68\%",
    "inside_90": r"In 90\%",
    "inside_98": r"In 98\%",
}
"""By column name. A column's own `meta["heading"]` comes first."""
