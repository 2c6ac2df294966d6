# The census from today's catalogues, with their errors drawn. The hosts are synthetic.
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
    forecast: lsst

  # The DELVE census (Tan et al. 2025), with its survey column. Nested cones have the areas that
  # the census covers to g = 24 and to g = 22.5. Its own selection functions are classifiers, so
  # the paper's responses for DES and SDSS stand in for them.
  delve:
    kind: satellites
    satellites: &delve
      file: ${HPCMDF_DATA}/satellites/delve_census_galaxies.csv
    surveys:
      - {name: des, area: 5000, ra: 0, dec: -90, response: J16}
      - {name: delve, area: 13600, ra: 0, dec: -90, response: J16}
      - {name: ps1, area: 27700, ra: 0, dec: -90, response: W09}

  # The same with each response a magnitude shallower, to show how much rests on them.
  delve-shallower:
    kind: satellites
    satellites: *delve
    surveys:
      - {name: des, area: 5000, ra: 0, dec: -90, response: {a: 0.228, b: 1.678}}
      - {name: delve, area: 13600, ra: 0, dec: -90, response: {a: 0.228, b: 1.678}}
      - {name: ps1, area: 27700, ra: 0, dec: -90, response: {a: 0.187, b: 1.767}}
