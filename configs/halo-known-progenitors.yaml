# The stellar halo from the SEGUE K giants, with their Sagittarius flags and a known main
# progenitor. docs/mdf-knowledge.md goes through it.
seed: 1
analyses:
  halo:
    kind: mdf
    stars:
      file: ${HPCMDF_DATA}/metallicities/segue_kgiants.txt
      feh: FeH
      feh_err: 0.15          # this table has no errors
      groups: sgrstrong      # 1 for a star in the Sagittarius stream, and 0 for the rest
    m_v: -17.7
    halo_chance: 1
    m_v_err: 0.5
    relation: destroyed
    known:
      GSE: {m_v: -17.0, m_v_err: 0.5, feh: -1.2, feh_err: 0.15, group: 0}
