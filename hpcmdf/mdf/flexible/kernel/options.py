"""How the kernel's functions are compiled."""

from typing import Any

from numba.extending import register_jitable

from hpcmdf.core import jit

type Record = Any
"""One row of a structured array, such as `layout.MODEL` or `layout.GROUP`."""

inner = jit.inner(allocates=False, fast_math=True)
entry = jit.kernel(allocates=False, fast_math=True)
also_python = register_jitable(_nrt=False, error_model="numpy", no_cpython_wrapper=True)
"""Marks a function that the kernel compiles, and that Python also runs uncompiled on arrays."""
