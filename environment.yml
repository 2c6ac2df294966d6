# hpcmdf with parallel HDF5, which PyPI's h5py lacks. From the checkout:
#   micromamba create -f environment.yml && micromamba run -n hpcmdf pip install --no-deps .
name: hpcmdf
channels: [conda-forge, nodefaults]
dependencies:
  - python>=3.11
  - pip
  - mpich
  - h5py=*=mpi_mpich*
  - astropy-base
  - astropy-healpix
  - jinja2
  - llvmlite
  - matplotlib-base
  - mocpy
  - mpi4py
  - numba
  - numpy
  - psutil
  - pyarrow-core
  - libparquet
  - pydantic>=2.11,<3
  - pytest
  - pyyaml
  - rich
  - schwimmbad>=0.4.2,<0.5
  - scipy
  - threadpoolctl
  - pip:
      - dynesty>=3.2,<4 # conda-forge has 3.1, in which `method: paper` can hang
