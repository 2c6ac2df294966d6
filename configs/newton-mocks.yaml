# Newton et al. (2018), Figures 4 and 15: both estimators on mock surveys whose detection fades
# from 0.5 to 1.5 R_eff. Synthetic hosts; needs no data. About a minute of CPU.
seed: 1
analyses:
  sdss:
    kind: census-mocks
    mocks: 2000
  sdss-and-des:
    kind: census-mocks
    mocks: 2000
    surveys: [sdss, des]
  sharp-edge:                # where the mocks' detection is just what the estimators assume
    kind: census-mocks
    mocks: 2000
    surveys: [sdss, des]
    edge: 0
