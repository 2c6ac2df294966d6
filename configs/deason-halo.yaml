# Figure 5 of Deason et al. (2023): the stellar halo under both relations, with its luminosity
# loose and fixed. The paper's own 21,813 stars are not published, so these are the SEGUE K giants,
# and the numbers are not the paper's. `hpcmdf data segue-kgiants` downloads the table.
seed: 1
analyses:
  segue-k-giants:
    kind: mdf
    model: deason
    stars:
      file: ${HPCMDF_DATA}/metallicities/segue_kgiants.txt
      feh: FeH
    m_v: -17.7
    window: [-4, -0.8]
    bins: [0, -22]
    sweep:
      m_v_err: [0.5, 0.01]
      relation: [dwarfs, destroyed]
