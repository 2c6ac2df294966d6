# Newton et al. (2018), Figures 10 and 11: halo mass and outer radius. Synthetic hosts; needs no data.
seed: 1
analyses:
  halo-mass:
    kind: satellites
    sweep: {halo_mass: [0.5e12, 1e12, 2e12]}
  outer-radius:
    kind: satellites
    sweep: {outer_radius: [200, 300, 400]}
