# Newton et al. (2018), Figures 7 and 8: each survey alone, and both. Synthetic hosts; needs no data.
seed: 1
analyses:
  sdss:
    kind: satellites
    surveys: {name: sdss}
    sweep: {surveys.response: [W09, K08]}
  des:
    kind: satellites
    surveys: des
    sweep: {lmc: [true, false]}
  together:
    kind: satellites
    sweep:
      surveys: [[sdss, des], sdss, des]
  together-with-no-lmc-step:
    kind: satellites
    lmc: false
