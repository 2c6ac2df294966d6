"""The unit of a census: one host, one observer and a fixed block of pointings."""

import numpy as np

from hpcmdf.core.work import Arrays, Context, Step

POINTINGS_IN_BLOCK = 10_000


def has_errors(observed: Arrays) -> bool:
    return bool(observed["m_v_err"].any() or observed["distance_err"].any())


def _block(
    context: Context,
    host_number: int,
    observer: int,
    first: int,
    pointings: int,
    method: str,
    isotropic: bool,
) -> Arrays:
    from hpcmdf.satellites.realizations.estimator import SurveyedHost, draw_satellites, estimate

    observed, host = context.inputs
    size = min(POINTINGS_IN_BLOCK, pointings - first)
    view = SurveyedHost.of(host, observer, observed, isotropic)
    m_v, role = draw_satellites(observed, size, context.rng)
    classical = int(observed["classical"].sum())
    found = estimate(
        view, view.satellites(m_v, role), classical, method, context.rng, first, pointings
    )
    arrays = {
        "counts": found["counts"],
        "block_host": np.array([host_number]),
        "block_observer": np.array([observer]),
        "block_size": np.array([size]),
        "block_ran_out": np.array([np.count_nonzero(found["ran_out"])]),
    }
    if has_errors(observed):
        arrays["drawn_m_v"] = np.insert(m_v, 0, observed["limits"][0], axis=1)
    if observed["planned"].any():
        arrays["new"] = found["new"]
    return arrays


BLOCK = Step("block of pointings", 1, _block)
