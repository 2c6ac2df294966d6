# Today's count of the Milky Way's satellites, and what Rubin will add.
# `hpcmdf data configs/population-today.yaml` downloads the catalogues.
seed: 1
analyses:
  # The DELVE census (Tan et al. 2025), through the selections of its three surveys.
  today:
    kind: population
    satellites: &delve
      file: ${HPCMDF_DATA}/satellites/delve_census_galaxies.csv
    forecast: [lsst-ideal, lsst-measured, lsst-corrected]

  # How much rests on the priors, and on the candidates that are not yet confirmed.
  assumptions:
    kind: population
    satellites: *delve
    sweep:
      priors: [calibrated, flat]
      satellites.candidates: [1, 0.5]

  # The Local Volume Database (Pace 2024), which marks the satellites of the LMC.
  local-volume:
    kind: population
    satellites: ${HPCMDF_DATA}/satellites/dwarf_mw.csv
