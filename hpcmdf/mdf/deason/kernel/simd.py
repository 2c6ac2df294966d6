"""The innermost loop of the paper's model, written in SIMD vectors.

Left to itself, the compiler first tests whether the arrays overlap, which takes longer than the
few dozen nodes do, and it leaves the shorter loops scalar.
"""

from typing import Any

from numba.core import cgutils, config, types
from numba.extending import intrinsic

VECTOR = 8
"""The table's rows are padded to a multiple of this."""


def _add_rows(out: Any, table: Any, first: int, weights: tuple[float, ...]) -> None:
    """Add to `out` a weighted sum of the table's rows from `first` on, counted across profiles."""
    rows = table.reshape(-1, table.shape[2])[first : first + len(weights)]
    out[: table.shape[2]] += weights @ rows


def _generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
    """Write `_add_rows` in LLVM's instructions."""
    out, table = (
        context.make_array(signature.args[i])(context, code, arguments[i]) for i in (0, 1)
    )
    width = code.extract_value(table.shape, 2)
    index, vector = width.type, cgutils.ir.VectorType(cgutils.ir.DoubleType(), VECTOR)
    with cgutils.for_range_slice(code, index(0), width, index(VECTOR)) as (node, _):
        place = code.bitcast(code.gep(out.data, [node]), vector.as_pointer())
        total = code.load(place, align=8)
        for i, weight in enumerate(cgutils.unpack_tuple(code, arguments[3])):
            start = code.add(code.mul(code.add(arguments[2], index(i)), width), node)
            row = code.load(code.bitcast(code.gep(table.data, [start]), place.type), align=8)
            factor = vector(None)
            for lane in range(VECTOR):
                factor = code.insert_element(factor, weight, index(lane))
            total = code.fadd(total, code.fmul(factor, row, flags=["contract"]), flags=["contract"])
        code.store(total, place, align=8)


def _typed(_: Any, out: Any, table: Any, first: Any, weights: Any) -> Any:
    return types.void(out, table, first, weights), _generate


add_rows: Any = _add_rows if config.DISABLE_JIT else intrinsic(_typed)  # type: ignore[attr-defined]
