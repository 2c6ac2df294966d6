"""Replaces the likelihood's sum over stars by a sum over a few weighted points, called nodes.

A star's log likelihood is smooth in its [Fe/H] and its error, so it is close to a polynomial. Nodes
that give the same sums of polynomials as the stars do therefore give nearly the same ln L.

`condense` first cuts any sample to some thousands of nodes. For the paper's model, `compress` then
cuts those to a few if all the errors are equal, and `subset_rule` does so if they differ.
"""

from typing import NamedTuple

import numpy as np

from hpcmdf.core.work import Arrays

_CELL_DEX, _CELL_BROADENING = 0.005, 0.1
"""The size of the cells in which `condense` merges stars, in [Fe/H] and in `broadening_of`."""
_TYPICAL_VARIANCE = 0.04
"""The variance of a typical galaxy's MDF, in dex². Errors far below it hardly matter."""
_CHUNK = 1_000_000
_FEH_DEGREES = (11, 5, 2, 0, 0, 0, 0, 0)
"""Entry k is the highest degree in [Fe/H] that `subset_rule` pairs with degree k in broadening."""
_CANDIDATES = 4000
"""`subset_rule` chooses among at most this many points."""


class Nodes(NamedTuple):
    """Points that stand for stars."""

    feh: np.ndarray
    variance: np.ndarray
    """The square of the error in [Fe/H]."""
    weight: np.ndarray

    @property
    def errors_differ(self) -> bool:
        return bool(np.ptp(self.variance) > 1e-9)

    def arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return {f"{prefix}_{name}": values for name, values in self._asdict().items()}

    @classmethod
    def of(cls, arrays: Arrays, prefix: str) -> Nodes:
        return cls(*(arrays[f"{prefix}_{name}"] for name in cls._fields))


def broadening_of(variance: np.ndarray) -> np.ndarray:
    """Return ln of the factor by which an error grows a typical MDF's variance.

    ln L is smoother in this "broadening" than in the error itself.
    """
    return np.log1p(variance / _TYPICAL_VARIANCE)


def variance_of(broadening: np.ndarray) -> np.ndarray:
    return np.maximum(np.expm1(broadening), 0) * _TYPICAL_VARIANCE


def _merged(nodes: Nodes) -> Nodes:
    """Sort the nodes, and merge equal ones by adding their weights."""
    points, index = np.unique(nodes.feh + 1j * nodes.variance, return_inverse=True)
    return Nodes(points.real.copy(), points.imag.copy(), np.bincount(index, nodes.weight))


def condense(feh: np.ndarray, feh_err: np.ndarray | None, weights: np.ndarray | None) -> Nodes:
    """Replace the stars by at most some thousands of nodes.

    A small sample is kept as it is. Otherwise the stars in each tiny cell of [Fe/H] and broadening
    become four nodes with the same total weight, mean and covariance.
    """

    def chunk(start: int) -> Nodes:
        part = slice(start, start + _CHUNK)
        values = np.asarray(feh[part], float)
        return Nodes(
            values,
            np.zeros_like(values) if feh_err is None else np.asarray(feh_err[part], float) ** 2,
            np.ones_like(values) if weights is None else np.asarray(weights[part], float),
        )

    if len(feh) <= 2000:
        return _merged(chunk(0))

    lowest = float(feh.min())
    widest = 0.0 if feh_err is None else float(feh_err.max())
    n_rows = int(np.ptp(feh) / _CELL_DEX) + 2
    n_columns = int(broadening_of(np.array(widest**2)) / _CELL_BROADENING) + 2
    sums = np.zeros((6, n_rows * n_columns))  # Moments of (x, y), a star's place within its cell.
    for start in range(0, len(feh), _CHUNK):
        stars = chunk(start)
        x, row = np.modf((stars.feh - lowest) / _CELL_DEX)
        y, column = np.modf(broadening_of(stars.variance) / _CELL_BROADENING)
        cell = (row * n_columns + column).astype(np.intp)
        for total, term in zip(sums, (1, x, y, x * x, x * y, y * y), strict=True):
            total += np.bincount(cell, stars.weight * term, len(total))

    cell = np.flatnonzero(sums[0] > 0)
    x, y, xx, xy, yy = sums[1:, cell] / sums[0, cell]
    # `spread_x`, `shear` and `spread_y` are the Cholesky factor of each cell's covariance.
    spread_x = np.sqrt(np.maximum(xx - x * x, 0))
    shear = np.where(spread_x > 1e-6, (xy - x * y) / np.maximum(spread_x, 1e-6), 0)
    spread_y = np.sqrt(np.maximum(yy - y * y - shear**2, 0))
    spread_y[spread_y < 1e-6] = 0
    along, across = np.array([[-1, -1, 1, 1], [-1, 1, -1, 1]])[:, :, None]  # The four nodes.
    row, column = np.divmod(cell, n_columns)
    variance = variance_of((column + y + along * shear + across * spread_y) * _CELL_BROADENING)
    if feh_err is not None and feh_err.min() == widest:
        # Rounding must not make equal errors seem to differ.
        variance[:] = widest**2
    node_feh = lowest + (row + x + along * spread_x) * _CELL_DEX
    return _merged(Nodes(node_feh.ravel(), variance.ravel(), np.tile(sums[0, cell] / 4, 4)))


def compress(stars: Nodes, size: int) -> Nodes:
    """Return a Gaussian quadrature rule of at most `size` nodes, for stars with equal errors."""
    feh, weight = gauss_rule(stars.feh, stars.weight, size)
    return Nodes(feh, np.full(len(feh), stars.variance[0]), weight)


def error_rule(stars: Nodes, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return at most `size` variances, with weights, that stand for all the stars' errors."""
    if not stars.errors_differ:
        return stars.variance[:1], stars.weight.sum(keepdims=True)
    broadening, weight = gauss_rule(broadening_of(stars.variance), stars.weight, size)
    return variance_of(broadening), weight


def _lanczos(
    values: np.ndarray, weight: np.ndarray, size: int
) -> tuple[np.ndarray, list[float], list[float]]:
    """Build the polynomials that are orthonormal over the weighted sample.

    Returns a row for each, with its values times the root of each point's share of the weight. Then
    come the diagonal and the off-diagonal of the tridiagonal matrix of their recurrence.
    """
    basis = np.zeros((size, len(values)))
    basis[0] = np.sqrt(weight / weight.sum())
    diagonal, off_diagonal = [], []
    for k in range(size):
        vector = values * basis[k]
        diagonal.append(float(np.sum(vector * basis[k])))
        # One pass leaves rounding errors that would spoil the orthogonality.
        for _ in range(2):
            overlap = np.einsum("kn,n->k", basis[: k + 1], vector)
            vector -= np.einsum("k,kn->n", overlap, basis[: k + 1])
        norm = float(np.sqrt(np.sum(vector**2)))
        if k + 1 == size or norm < 1e-9:
            break
        off_diagonal.append(norm)
        basis[k + 1] = vector / norm
    return basis[: len(diagonal)], diagonal, off_diagonal


def gauss_rule(values: np.ndarray, weight: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return nodes and weights that match the sample's sums of powers below 2 * size."""
    _, diagonal, off_diagonal = _lanczos(values, weight, size)
    # The algorithm of Golub and Welsch.
    nodes, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(off_diagonal, -1))
    return nodes, weight.sum() * vectors[0] ** 2


def subset_rule(stars: Nodes, functions: np.ndarray | None = None) -> Nodes:
    """Choose and reweight a few points, keeping the sums of low polynomials and of `functions`.

    `functions` has a row of values at the points for each function. By Tchakaloff's theorem, one
    point for each sum is enough, with positive weights. Non-negative least squares finds them.
    """
    from scipy.optimize import nnls
    from threadpoolctl import threadpool_limits

    root_share = np.sqrt(stars.weight / stars.weight.sum())
    in_feh, _, _ = _lanczos(stars.feh, stars.weight, _FEH_DEGREES[0] + 1)
    in_broadening, _, _ = _lanczos(broadening_of(stars.variance), stars.weight, len(_FEH_DEGREES))
    terms = [
        in_feh[: top + 1] * row / root_share
        for top, row in zip(_FEH_DEGREES, in_broadening, strict=False)
    ]
    if functions is not None:
        terms.append(functions * root_share)
    n_points = len(stars.feh)
    if n_points <= sum(map(len, terms)):
        return stars
    basis, _ = np.linalg.qr(np.concatenate(terms).T)
    # Trying every point would be slow. A sample will do, if it favours the unusual points, which
    # are those of high leverage.
    leverage = np.cumsum(np.sum(basis**2, axis=1))
    evenly = (np.arange(_CANDIDATES) + 0.5) / _CANDIDATES * leverage[-1]
    tried = np.searchsorted(leverage, evenly) if n_points > _CANDIDATES else np.arange(n_points)
    with threadpool_limits(1):  # SciPy's own BLAS may have loaded after the caller set its limit.
        solution, _ = nnls(basis[tried].T, root_share @ basis, maxiter=100 * basis.shape[1])
    kept = tried[solution > 0]
    weight = solution[solution > 0] * root_share[kept] * stars.weight.sum()
    return Nodes(stars.feh[kept], stars.variance[kept], weight)
