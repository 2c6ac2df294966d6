"""Replaces the sum over stars by a sum over a few weighted nodes.

A star's log likelihood is smooth in its [Fe/H] and its error, so a rule that sums polynomials as
the sample does also sums the log likelihood.
"""

from typing import NamedTuple

import numpy as np

from hpcmdf.work import Arrays

_CELL_DEX = 0.005
_CELL_BLUR = 0.1
_TYPICAL_VARIANCE = 0.04
_CHUNK = 1_000_000


class Nodes(NamedTuple):
    """Points that stand for stars."""

    feh: np.ndarray
    variance: np.ndarray
    """Of the measurement."""
    weight: np.ndarray

    def arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return {f"{prefix}_{name}": values for name, values in self._asdict().items()}

    @classmethod
    def of(cls, arrays: Arrays, prefix: str) -> "Nodes":
        return cls(*(arrays[f"{prefix}_{name}"] for name in cls._fields))


def _blur(variance: np.ndarray) -> np.ndarray:
    """The coordinate in which the likelihood's dependence on the error is gentlest."""
    return np.log1p(variance / _TYPICAL_VARIANCE)


def _variance(blur: np.ndarray) -> np.ndarray:
    return np.maximum(np.expm1(blur), 0) * _TYPICAL_VARIANCE


def _merged(nodes: Nodes) -> Nodes:
    """The same nodes in a fixed order, with equal ones made one."""
    points, index = np.unique(nodes.feh + 1j * nodes.variance, return_inverse=True)
    return Nodes(points.real.copy(), points.imag.copy(), np.bincount(index, nodes.weight))


def condense(feh: np.ndarray, feh_err: np.ndarray | None, weights: np.ndarray | None) -> Nodes:
    """At most some thousands of points that keep the mean and covariance of each tiny cell."""
    widest = 0.0 if feh_err is None else float(feh_err.max())
    shape = (
        int(np.ptp(feh) / _CELL_DEX) + 2,
        int(_blur(np.array(widest**2)) / _CELL_BLUR) + 2,
    )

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
    sums = np.zeros((6, shape[0] * shape[1]))
    for start in range(0, len(feh), _CHUNK):
        stars = chunk(start)
        x, row = np.modf((stars.feh - lowest) / _CELL_DEX)
        y, column = np.modf(_blur(stars.variance) / _CELL_BLUR)
        cell = (row * shape[1] + column).astype(np.intp)
        for total, term in zip(sums, (1, x, y, x * x, x * y, y * y), strict=True):
            total += np.bincount(cell, stars.weight * term, len(total))

    cell = np.flatnonzero(sums[0] > 0)
    x, y, xx, xy, yy = sums[1:, cell] / sums[0, cell]
    spread_x = np.sqrt(np.maximum(xx - x * x, 0))
    tilt = np.where(spread_x > 1e-6, (xy - x * y) / np.maximum(spread_x, 1e-6), 0)
    spread_y = np.sqrt(np.maximum(yy - y * y - tilt**2, 0))
    spread_y[spread_y < 1e-6] = 0
    along, across = np.array([[-1, -1, 1, 1], [-1, 1, -1, 1]])[:, :, None]
    row, column = np.divmod(cell, shape[1])
    variance = _variance((column + y + along * tilt + across * spread_y) * _CELL_BLUR)
    if feh_err is not None and feh_err.min() == widest:
        variance[:] = widest**2
    return _merged(
        Nodes(
            (lowest + (row + x + along * spread_x) * _CELL_DEX).ravel(),
            variance.ravel(),
            np.tile(sums[0, cell] / 4, 4),
        )
    )


def compress(stars: Nodes, size: int) -> Nodes:
    """A rule with positive weights and about `size` nodes, or twice that if the errors differ."""
    if np.ptp(stars.variance) == 0:
        feh, weight = gauss_rule(stars.feh, stars.weight, size)
        return Nodes(feh, np.full(len(feh), stars.variance[0]), weight)
    return stars if len(stars.feh) <= 2 * size else _subset_rule(stars, size)


def error_rule(stars: Nodes, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Variances and weights that sum a smooth function of the stars' errors alone."""
    if np.ptp(stars.variance) == 0:
        return stars.variance[:1], stars.weight.sum(keepdims=True)
    blur, weight = gauss_rule(_blur(stars.variance), stars.weight, size)
    return _variance(blur), weight


def _lanczos(
    values: np.ndarray, weight: np.ndarray, size: int
) -> tuple[np.ndarray, list[float], list[float]]:
    """The sample's orthonormal polynomials times sqrt(weight), and their recurrence."""
    basis = np.zeros((size, len(values)))
    basis[0] = np.sqrt(weight / weight.sum())
    diagonal, beside = [], []
    for k in range(size):
        vector = values * basis[k]
        diagonal.append(float(np.sum(vector * basis[k])))
        for _ in range(2):
            overlap = np.einsum("kn,n->k", basis[: k + 1], vector)
            vector -= np.einsum("k,kn->n", overlap, basis[: k + 1])
        norm = float(np.sqrt(np.sum(vector**2)))
        if k + 1 == size or norm < 1e-9:
            break
        beside.append(norm)
        basis[k + 1] = vector / norm
    return basis[: len(diagonal)], diagonal, beside


def gauss_rule(values: np.ndarray, weight: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights that sum polynomials below degree 2 * size as the sample does."""
    _, diagonal, beside = _lanczos(values, weight, size)
    nodes, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(beside, -1))
    return nodes, weight.sum() * vectors[0] ** 2


def _subset_rule(stars: Nodes, size: int) -> Nodes:
    """A few of the points, reweighted to keep the sums of polynomials in [Fe/H] and blur.

    Such a subset always exists (Tchakaloff), and non-negative least squares finds one.
    """
    from scipy.optimize import nnls

    root = np.sqrt(stars.weight / stars.weight.sum())
    in_feh, _, _ = _lanczos(stars.feh, stars.weight, size + 1)
    in_blur, _, _ = _lanczos(_blur(stars.variance), stars.weight, size.bit_length())
    terms = np.concatenate(
        [in_feh[: (size >> power) + 1] * row / root for power, row in enumerate(in_blur)]
    )
    share, _ = nnls(terms, np.einsum("kn,n->k", terms, root), maxiter=100 * len(terms))
    kept = share > 0
    weight = (share * root)[kept] * stars.weight.sum()
    return Nodes(stars.feh[kept], stars.variance[kept], weight)
