"""Constants and tables of Newton et al. (2018), "the paper", whose method the census follows."""

CITATION = "Newton, Cautun, Jenkins, Frenk & Helly (2018), MNRAS 479, 2853"
TOLLERUD_CITATION = "Tollerud, Bullock, Strigari & Willman (2008), ApJ 688, 277"

SOLAR_RADIUS = 8.0
"""The Sun's distance from the Galactic centre, in kpc."""
OBSERVERS = 6
"""Each host is seen from this many places, at that distance along each axis in each direction."""
CONCENTRATION, ALPHA = 4.9, 0.24
"""The c200 and alpha of the Einasto profile that the paper fits to its tracers."""
V_PEAK = 10
"""Its tracers are the subhaloes whose circular velocity has reached this many km/s."""
LAST_MAGNITUDE = 0.2
"""The authors' program ends its count at this M_V, with a step in which no satellite is found."""
ULTRAFAINT, HYPERFAINT = (-8.0, -3.0), (-3.0, 0.0)
"""The ranges of M_V of the paper's two classes of dwarf."""

RESPONSES = {"K08": (0.205, 1.72), "W09": (0.187, 1.58), "J16": (0.228, 1.45)}
"""Table 1: a* and b* of Koposov et al. (2008), Walsh et al. (2009) and Jethwa et al. (2016)."""

APPARENT_LIMITS = {"SDSS": 16.0, "DES": 17.5, "HSC": 20.0, "LSST": 21.5}
"""Figure 12: the faintest apparent V magnitude at which each survey finds a satellite."""

# Table 3: name, M_V, distance from the Sun in kpc, and the chance of belonging to the LMC.
# They are listed by the survey that found them, and the classical ones are under "".
# Pisces I is left out, because it has no magnitude. Columba I is at -4.5 and not -4.2, because
# the observed counts of Table 5 need that.
SATELLITES: dict[str, list[tuple[str, float, float, float]]] = {
    "": [
        ("Carina", -9.1, 105, 0),
        ("Draco I", -8.8, 76, 0),
        ("Fornax", -13.4, 147, 0),
        ("Leo I", -12.0, 254, 0),
        ("Leo II", -9.8, 233, 0),
        ("LMC", -18.1, 51, 0),
        ("Ursa Minor", -8.8, 76, 0),
        ("SMC", -16.8, 64, 0),
        ("Sculptor", -11.1, 86, 0),
        ("Sextans", -9.3, 86, 0),
        ("Sagittarius I", -13.5, 26, 0),
    ],
    "sdss": [
        ("Bootes I", -6.3, 66, 0),
        ("Bootes II", -2.7, 42, 0),
        ("Canes Venatici I", -8.6, 218, 0),
        ("Canes Venatici II", -4.9, 160, 0),
        ("Coma", -4.1, 44, 0),
        ("Hercules", -6.6, 132, 0),
        ("Leo IV", -5.8, 154, 0),
        ("Leo V", -5.2, 178, 0),
        ("Leo T", -8.0, 417, 0),
        ("Pegasus III", -3.4, 215, 0),
        ("Pisces II", -5.0, 182, 0),
        ("Segue I", -1.5, 23, 0),
        ("Segue II", -2.5, 35, 0),
        ("Ursa Major I", -5.5, 97, 0),
        ("Ursa Major II", -4.2, 32, 0),
        ("Willman I", -2.7, 38, 0),
    ],
    "des": [
        ("Cetus II", 0.0, 30, 0),
        ("Columba I", -4.5, 183, 0.11),
        ("Eridanus II", -7.1, 366, 0),
        ("Eridanus III", -2.4, 95, 0),
        ("Grus I", -3.4, 120, 0.64),
        ("Grus II", -3.9, 53, 0.57),
        ("Horologium I", -3.5, 87, 0.79),
        ("Horologium II", -2.6, 78, 0.80),
        ("Indus II", -4.3, 214, 0.19),
        ("Phoenix II", -3.7, 95, 0.75),
        ("Pictoris", -3.7, 126, 0.62),
        ("Reticulum II", -3.6, 32, 0.75),
        ("Reticulum III", -3.3, 92, 0.58),
        ("Tucana II", -3.9, 58, 0.75),
        ("Tucana III", -2.4, 25, 0.52),
        ("Tucana IV", -3.5, 48, 0.79),
        ("Tucana V", -1.6, 55, 0.81),
    ],
}
