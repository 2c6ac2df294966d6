# Which MDF shape do the stars prefer? The report compares each sweep by evidence.
# docs/deason-figures.md says where to get the two tables.
seed: 1
analyses:
  lone-leaky-box:             # a MOCK of one galaxy: every other progenitor that is found is false
    kind: mdf
    stars: {mock: 1, n_stars: 20000, galaxies: [{m_v: -13.5}], shape: leaky-box, on_relation: true}
    m_v: -13.5
    sweep: &shapes
      shape: [gaussian, leaky-box, extra-gas]
  fornax:
    kind: mdf
    stars:
      file: ${HPCMDF_DATA}/metallicities/kirby2010.mrt
      feh: "[Fe/H]"
      feh_err: "e_[Fe/H]"
      where: {dSph: For}
      max_err: 0.2
    m_v: -13.4
    sweep: *shapes
  segue-k-giants:
    kind: mdf
    stars:
      file: ${HPCMDF_DATA}/metallicities/segue_kgiants.txt
      feh: FeH
    m_v: -17.7
    m_v_err: 0.5
    window: [-4, -0.8]
    sweep: *shapes
