"""The arrays of a recovery test. Each halo has a group, which also holds its fit."""

from hpcmdf.core.work import Dataset
from hpcmdf.mdf.datasets import DATASETS as OF_A_FIT

DATASETS = {
    **OF_A_FIT,
    "calibration": Dataset("dex", "intercept, slope, scatter, width and width_slope"),
    "calibration_err": Dataset("dex", "their standard errors"),
    "calibration_galaxies": Dataset("galaxies", "progenitors that the calibration used"),
    "fit_settings": Dataset("text", "JSON: the settings of this halo's fit"),
    "halo_m_v": Dataset("mag", "M_V of all stripped accreted stars, at any radius"),
    "progenitor_id": Dataset("1", "(progenitor): its label in the simulation"),
    "progenitor_m_v": Dataset("mag", "(progenitor): M_V of all its particles"),
    "progenitor_lookback": Dataset("Gyr", "(progenitor): when it was accreted; NaN if not known"),
    "progenitor_inside": Dataset("1", "(progenitor): share of its light that was sampled"),
    "progenitor_particles": Dataset("particles", "(progenitor): number that its weights imply"),
    "progenitor_feh": Dataset("dex", "(progenitor): mean [Fe/H]"),
    "progenitor_width": Dataset("dex", "(progenitor): standard deviation of [Fe/H]"),
    "score_true": Dataset("galaxies", "(bin): true number brighter than its faint edge"),
    "score_true_early": Dataset("galaxies", "(bin): the same, without those accreted late"),
    "score_percentiles": Dataset(
        "galaxies",
        "(percentile, bin): the fit's 1, 5, 16, 50, 84, 95 and 99% points of that number",
    ),
}
