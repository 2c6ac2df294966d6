# What `hpcmdf demo` runs: all three analyses, small, with no data to fetch.
seed: 1
analyses:
  milky-way:                  # the real satellites of Newton et al. (2018), on synthetic hosts
    kind: satellites

  milky-way-population:       # the same satellites, fitted for their number and radial profile
    kind: population

  generated-halo:             # generated stars, from galaxies that the fit should find again
    kind: mdf
    m_v: -17.7
    stars:
      mock: 1
      n_stars: 5000
      galaxies:
        - {m_v: -17.5}
        - {m_v: -14.5, number: 2}
        - {m_v: -12.5, number: 3}
        - {m_v: -10.5, number: 8}
        - {m_v: -8.5, number: 15}
        - {m_v: -5.5, number: 50}
        - {m_v: -2.5, number: 150}
