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
  - dynesty
  - jinja2
  - matplotlib-base
  - mocpy
  - mpi4py
  - numba
  - numpy
  - psutil
  - pyarrow-core
  - libparquet
  - pydantic
  - pytest
  - pyyaml
  - rich
  - schwimmbad
  - scipy
  - threadpoolctl
