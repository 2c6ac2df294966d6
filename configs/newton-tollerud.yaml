# Newton et al. (2018), Figure 5: their estimator beside that of Tollerud et al. (2008), on SDSS.
# Synthetic hosts; needs no data.
seed: 1
analyses:
  methods:
    kind: satellites
    surveys: sdss
    sweep: {method: [newton, tollerud]}
