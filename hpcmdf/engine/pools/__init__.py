"""The processes that compute units: this one, local workers or MPI ranks."""
