# Mock skies with the real SDSS and DES footprints, and detection that depends on size.
# The responses are made up: near equation 3 at typical sizes, and poorer for larger satellites.
# Synthetic hosts. About three minutes of CPU.
seed: 1
analyses:
  footprints:
    kind: census-mocks
    mocks: 2000
    surveys:
      - name: sdss
        footprint: ${HPCMDF_DATA}/footprints/P-SDSS9-r.fits
        response: {a: 0.255, b: 1.94, size_slope: 0.4}
      - name: des
        footprint: ${HPCMDF_DATA}/footprints/des-round19-poly.txt
        response: {a: 0.296, b: 1.81, size_slope: 0.4}
    sizes: {median: 130 pc, slope: -0.17, scatter: 0.25}
    sweep: {fit_sizes: [false, true]}
