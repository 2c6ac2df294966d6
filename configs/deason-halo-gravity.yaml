# Figure 6 of Deason et al. (2023): a halo sample split by surface gravity, ON A MOCK, since the
# paper's stars are not published. As in the paper, two thirds are dwarf stars, and the giants are
# more metal-poor; the size of that bias, 0.1 dex, is made up. All three share one set of galaxies.
#
# For a survey of your own, give each `stars` as:
#   {file: survey.fits, feh: FeH, halo: {min_logg: 3.5}}   or max_logg; see docs/tables.md
seed: 1
analyses:
  all-stars: &fixed-luminosity
    kind: mdf
    model: deason
    stars: &mock-halo
      mock: 1
      n_stars: 21813
      galaxies:
        - {m_v: -17.05}
        - {m_v: -15.5, number: 2}
        - {m_v: -13.5, number: 5}
        - {m_v: -11.5, number: 15}
        - {m_v: -9.5, number: 40}
        - {m_v: -7.5, number: 100}
    m_v: -17.7
    m_v_err: 0.01
    window: [-4, -0.8]
    bins: [0, -22]
  dwarf-stars:
    <<: *fixed-luminosity
    stars: {<<: *mock-halo, n_stars: 14542}
  giants:
    <<: *fixed-luminosity
    stars:
      <<: *mock-halo
      n_stars: 7271
      relation: {intercept: -1.78, slope: 0.29, scatter: 0.15, width: 0.45, width_slope: -0.06}
