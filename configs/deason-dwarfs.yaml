# Figures 2 and 3 of Deason et al. (2023): the eight dwarfs in table 4 of Kirby et al. (2010).
# Each result has both figures, as "differential" and "cumulative". Host M_V: McConnachie (2012).
# docs/deason-figures.md says where to get the table.
seed: 1
analyses:
  fornax: &as-in-the-paper
    kind: mdf
    model: deason
    stars: &kirby
      file: ${HPCMDF_DATA}/metallicities/kirby2010.mrt
      feh: "[Fe/H]"
      feh_err: "e_[Fe/H]"
      max_err: 0.2
      where: {dSph: For}
    m_v: -13.4
    m_v_err: 0.1
    convolve_errors: false
  leo-1:
    <<: *as-in-the-paper
    stars: {<<: *kirby, where: {dSph: LeoI}}
    m_v: -12.0
  sculptor:
    <<: *as-in-the-paper
    stars: {<<: *kirby, where: {dSph: Scl}}
    m_v: -11.1
  leo-2:
    <<: *as-in-the-paper
    stars: {<<: *kirby, where: {dSph: LeoII}}
    m_v: -9.8
  sextans:
    <<: *as-in-the-paper
    stars: {<<: *kirby, where: {dSph: Sex}}
    m_v: -9.3
  draco:
    <<: *as-in-the-paper
    stars: {<<: *kirby, where: {dSph: Dra}}
    m_v: -8.8
  ursa-minor:
    <<: *as-in-the-paper
    stars: {<<: *kirby, where: {dSph: UMi}}
    m_v: -8.8
  canes-venatici-1:
    <<: *as-in-the-paper
    stars: {<<: *kirby, where: {dSph: CVnI}}
    m_v: -8.6
