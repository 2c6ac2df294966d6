# The census from today's catalogues, with their errors drawn. The hosts are synthetic,
# so the radial profile is that of 2018. population-today.yaml fits the profile instead.
seed: 1
analyses:
  # The paper's satellites and responses, on the real footprints.
  footprints:
    kind: satellites
    surveys: &real
      - {name: sdss, footprint: "${HPCMDF_DATA}/footprints/P-SDSS9-r.fits"}
      - {name: des, footprint: "${HPCMDF_DATA}/footprints/des-round19-poly.txt"}

  # The Local Volume Database (Pace 2024): those in each footprint and within its reach.
  local-volume:
    kind: satellites
    surveys: *real
    satellites:
      file: ${HPCMDF_DATA}/satellites/dwarf_mw.csv
      candidates: 1          # the chance that an unconfirmed one is a galaxy

  # The DELVE census (Tan et al. 2025), through its own selection functions, with a forecast.
  delve:
    kind: satellites
    satellites:
      file: ${HPCMDF_DATA}/satellites/delve_census_galaxies.csv
    surveys: &delve [des-y6, delve-dr3, ps1]
    forecast: [lsst-ideal, lsst-measured, lsst-corrected]

  # The same surveys and the Local Volume Database, which gives some satellites to the LMC.
  local-volume-delve:
    kind: satellites
    satellites:
      file: ${HPCMDF_DATA}/satellites/dwarf_mw.csv
    surveys: *delve
    sweep: {lmc: [true, false]}
