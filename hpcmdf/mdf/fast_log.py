"""The logarithm that both models' likelihoods spend much of their time in."""

import math

import numpy as np

from hpcmdf.core.jit import inner

_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@inner(allocates=False, fast_math=True)
def fast_log(x: float) -> float:
    """ln x to 1e-14 in a form that the compiler can vectorise. NaN or x < 0 gives NaN."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64) if x >= 0 else math.nan
    s = (mantissa - 1) / (mantissa + 1)
    t = s * s
    series = 1 / 9 + t * (1 / 11 + t * (1 / 13 + t / 15))
    return exponent * math.log(2) + 2 * s * (1 + t * (1 / 3 + t * (0.2 + t * (1 / 7 + t * series))))
