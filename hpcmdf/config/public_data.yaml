# What `hpcmdf data` downloads. Each file has its path in the repository, then its checksum:
# SHA-256, or git's own ID for the file. A licence is that of the repository.

kirby2010:
  what: Metallicities of 2,961 stars in eight dwarf galaxies
  credit: Kirby et al. (2010)
  licence: MIT
  repository: alexji/alexmods
  commit: 8bb3c32e4d37ded2487e4ff2d9eb9e714329e765
  files:
    metallicities/kirby2010.mrt:
    - alexmods/data/abundance_tables/kirby11.txt
    - sha256:afbdcca97a552f875da09173d6423b4f7f1e14bdea52361bc31d1a311df2f85b

xue2014:
  what: 6,036 SEGUE K giants of the halo, with errors
  credit: Xue et al. (2014)
  repository: michael-petersen/ReflexMotion
  commit: ed3f6ceb482b0aed6fb1058cb86363ce260c05b5
  files:
    metallicities/Xue2014KGiant14.txt:
    - data/Xue2014KGiant14.txt
    - sha256:2da8c2912e760f152cb6ca8a6ac8add03ef01412db70c70fdedfdfa26ff4b128

segue-kgiants:
  what: The same K giants, with positions and flags for Sagittarius
  credit: Xue et al. (2014) and Petersen & Peñarrubia (2020)
  repository: michael-petersen/ReflexMotion
  commit: 1e6d1ff6ceee699b91afceac9087e7269f61c8f0
  files:
    metallicities/segue_kgiants.txt:
    - data/observations/DR2/KGiants_cartesian_heliocentric_sgr.txt
    - sha256:938e0f83dd896932a4d819db614a76e73c4d933393a2e3d2df79d5977b9af67e

local-volume:
  what: The Milky Way's dwarf galaxies in the Local Volume Database
  credit: Pace (2024)
  licence: CC0
  repository: apace7/local_volume_database
  commit: 24faf851cee237ce28132e7f4a2cf1dfd9b14114
  files:
    satellites/dwarf_mw.csv:
    - data/dwarf_mw.csv
    - sha256:6970dea6a1c29f9eeb42f3f894dccf7cfc0483e44ddb51de9fa0ecc90b18fa5f

delve-census:
  what: The DELVE census of the Milky Way's satellites
  credit: Tan et al. (2025)
  repository: delve-survey/delve_mw_census
  commit: 9e0714ef0994c2c68358bdf7b875bf1eec0dae5c
  files:
    satellites/delve_census_galaxies.csv:
    - data/offical_delve_census_refgalaxy_list.csv
    - sha256:bd51bde708ef407e8cb66fa6c9973e870019544b70d7d6e4b81ca7737d7f5f63
    satellites/delve_census_ambiguous.csv:
    - data/offical_delve_census_refambigous_list.csv
    - sha256:6824dad4b5933b83cd32b857cd245e72bc59c7a18d256eee2fbe15cc820d1d11

sdss-footprint:
  what: The sky that SDSS DR9 covers in the r band
  credit: SDSS and the CDS
  licence: BSD-3-Clause
  repository: cds-astro/mocpy
  commit: 992be23c30064ffd159ee14e047b0bfc1e18c952
  files:
    footprints/P-SDSS9-r.fits:
    - resources/P-SDSS9-r.fits
    - sha256:9f46945fff8644ea97814c027bd62fb024eb69db517a7849dbb9a05f91b076cb

des-footprint:
  what: The outline of the Dark Energy Survey
  credit: the DES Collaboration
  licence: BSD-3-Clause
  repository: LSSTDESC/skyproj
  commit: 935eb249923bfd48874e7554bf19427b4917a4db
  files:
    footprints/des-round19-poly.txt:
    - skyproj/data/des-round19-poly.txt
    - sha256:e0f3a1e06ce312841c27075ac812419113ab2415138ee6fc3357b8fdb1179ddf

aquarius:
  what: Subhaloes and orphans of the five Aquarius hosts
  credit: Newton et al. (2018) and Springel et al. (2008)
  licence: GPL-3.0
  repository: Musical-Neutron/MW_Satellite_LF
  commit: cef3e7c6f0d542d7a2cec508d52e7c18c76f6d1c
  files:
    subhaloes/aquarius/Aq-A2_processed_trees.hdf5:
    - Input_Data/Aquarius/Aq-A2_processed_trees.hdf5
    - git:27c17461d8c8e1d0e5b75df73391705131341839
    subhaloes/aquarius/Aq-B2_processed_trees.hdf5:
    - Input_Data/Aquarius/Aq-B2_processed_trees.hdf5
    - git:cfbc192fb669ebfc7f59ff3ff146d7b8306a8415
    subhaloes/aquarius/Aq-C2_processed_trees.hdf5:
    - Input_Data/Aquarius/Aq-C2_processed_trees.hdf5
    - git:f9326c824aeff66f4ce685bfdb829a05596daac5
    subhaloes/aquarius/Aq-D2_processed_trees.hdf5:
    - Input_Data/Aquarius/Aq-D2_processed_trees.hdf5
    - git:8b48e11a10e155585b025812f3d6310cf6df3394
    subhaloes/aquarius/Aq-E2_processed_trees.hdf5:
    - Input_Data/Aquarius/Aq-E2_processed_trees.hdf5
    - git:652006eb52c2ca9c88863e0bc602e09a9256931b

elvis:
  what: Haloes around the twelve ELVIS pairs
  credit: Garrison-Kimmel et al. (2014)
  licence: MIT
  repository: astroandes/SatelliteShapeLG
  commit: 8715e8779ce89fe720b979b148183a99ae06ec23
  files:
    subhaloes/elvis/elvis_0.dat:
    - data/elvis_mstar_selected/elvis_0.dat
    - sha256:b8379907479ee6c63f158f127f2ebd84f796ea0048cf3746729dad6d3548673b
    subhaloes/elvis/elvis_1.dat:
    - data/elvis_mstar_selected/elvis_1.dat
    - sha256:a8040d72ca23bd0721208838b4306be0d9cd1b75e7f8f15bec24266dd5080df8
    subhaloes/elvis/elvis_2.dat:
    - data/elvis_mstar_selected/elvis_2.dat
    - sha256:eb03d816da19acc2b7c758604d20bb6bb8eb4036afde9d4b4eb053d7ec88175a
    subhaloes/elvis/elvis_3.dat:
    - data/elvis_mstar_selected/elvis_3.dat
    - sha256:306453c03840cd54d2b3fd40f48247fdb10a73761b37a17d8527ff4e66915268
    subhaloes/elvis/elvis_4.dat:
    - data/elvis_mstar_selected/elvis_4.dat
    - sha256:96dedf44dacb23674eb041d454f63067c2fc5cd987d2c23886de94ec5382b9e0
    subhaloes/elvis/elvis_5.dat:
    - data/elvis_mstar_selected/elvis_5.dat
    - sha256:57b58067e7eb23e932fb0e8ff94eeeb0f72fa783aec76498057f82e6c8c78b39
    subhaloes/elvis/elvis_6.dat:
    - data/elvis_mstar_selected/elvis_6.dat
    - sha256:5f0399b7fe615f664dadb49fa76fd67917f47085b5f20c90ce03eb450e1bad28
    subhaloes/elvis/elvis_7.dat:
    - data/elvis_mstar_selected/elvis_7.dat
    - sha256:115f25f4e4473faedbb7632a08adcad0bac79b5b42fbaa83cf55397747963732
    subhaloes/elvis/elvis_8.dat:
    - data/elvis_mstar_selected/elvis_8.dat
    - sha256:711dfc4025c7fcd58b6d441bfdff85be237081617031b9a4aa72dc6c7cab7f8d
    subhaloes/elvis/elvis_9.dat:
    - data/elvis_mstar_selected/elvis_9.dat
    - sha256:c11c888575367eedca730f6c616b1a2b6f26bf8baf9f96ced0343ddf4945ad50
    subhaloes/elvis/elvis_10.dat:
    - data/elvis_mstar_selected/elvis_10.dat
    - sha256:62760273af152611f045a7905df1c9344e3829f0fb54a9149b2eaab398a182b6
    subhaloes/elvis/elvis_11.dat:
    - data/elvis_mstar_selected/elvis_11.dat
    - sha256:6eec6903524f2975b757194d751dec00b159d43e5f2a114cd90233baff0ed361

via-lactea:
  what: Subhaloes of Via Lactea II
  credit: Diemand et al. (2008)
  repository: jhyoon79/LG
  commit: 5bd94251e2980c9fbbd467c1155752c36e5cd7d2
  files:
    subhaloes/vltwosubs.txt:
    - vltwosubs.txt
    - sha256:20477d5d9ab92ba5f20a8bd78737eca6c001ebf946b3c453671438c29701fc65

mao2015:
  what: Subhaloes of 43 zoom hosts, converted to one table
  credit: Mao et al. (2015) and Nadler et al. (2019)
  repository: eonadler/subhalo_satellite_connection
  commit: 8b9d6aaa471ab83b284f9a6ba465cc77c46c9c01
  files:
    subhaloes/mao2015_subhaloes.npz:
    - Data/halo_data_all.pkl.zip
    - sha256:6373d4b6d1c437e8c6cffffd718ac945090b67127656b3c4d7ee9678d1def525

auriga-progenitors:
  what: Masses and accretion times of 1,394 Auriga progenitors
  credit: Riley et al. (2025) and Shipp et al. (2025)
  repository: ahriley/auriga-tutorial-toronto2026
  commit: 5a2a4c2f129344f73e08091073a6e2f6fea1e245
  files:
    auriga/riley2025-shipp2025-combined-tables.txt:
    - data/riley2025-shipp2025-combined-tables.txt
    - sha256:5a5083d4a92f89829573686ec43475f8574562970e8aa95c4207430f2dbafdbf
