"""The operations that take several matrices, beyond the operators."""

import sys
import time
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import Span, choose, real, span_of
from ._arrays import DType
from ._blocks import Blocks
from ._errors import ArgumentError
from ._matrix import TRANSPOSE, Matrix, Scalar, as_scalar, kind_of
from ._symmetry import Symmetry, normalized

#: As in BLAS: none, the transpose, the conjugate, and the conjugate transpose.
Op: TypeAlias = Literal["N", "T", "R", "C"]


def require_matrix(matrix: object) -> Matrix:
    if isinstance(matrix, Matrix):
        return matrix
    is_result = isinstance(getattr(matrix, "matrix", None), Matrix)
    advice = "pass its `matrix`" if is_result else "see Matrix.from_scipy() and Matrix.from_numpy()"
    raise TypeError(f"this takes salvo's matrices, not {type(matrix).__name__}; {advice}")


def common_dtype(*matrices: Matrix, optional: Iterable[Matrix | None] = ()) -> DType:
    given = [*matrices, *(matrix for matrix in optional if matrix is not None)]
    return np.result_type(*(require_matrix(matrix).dtype for matrix in given))


def handle_of(matrix: Matrix | None) -> _core.Matrix | None:
    return None if matrix is None else matrix._handle


def _factor(what: str, value: Scalar) -> Scalar:
    factor = as_scalar(value)
    if factor is None:
        raise TypeError(f"{what} must be a number, not {value!r}")
    return factor


def _printer() -> Callable[[float], None]:
    due = time.monotonic() + 1

    def show(done: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            print(f"multiply {done:4.0%}", file=sys.stderr, flush=True)
            due = time.monotonic() + 1

    return show


def _target(out: Matrix, dtype: DType, symmetry: Symmetry, is_read: bool) -> Matrix:
    """The C of a product for `out`. How `out` happens to be stored asserts nothing about it."""
    if require_matrix(out).dtype != np.promote_types(out.dtype, dtype):
        raise TypeError(f"out is of {out.dtype}, and cannot take a product of {dtype}")
    if is_read and normalized(symmetry, out.dtype) == out.symmetry:
        return out
    target = out._blank(out.dtype, symmetry, name=out._name)
    return out._copied_to(target) if is_read else target


def multiply(
    a: Matrix,
    b: Matrix,
    *,
    eps: float = 0,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    out: Matrix | None = None,
    op_a: Op = "N",
    op_b: Op = "N",
    symmetry: Symmetry = "general",
    rows: Span | None = None,
    cols: Span | None = None,
    inner: Span | None = None,
    retain_sparsity: bool = False,
    progress: bool | Callable[[float], object] = False,
) -> Matrix:
    """Returns alpha op_a(A) op_b(B) + beta out, in `out` if there is one.

    eps: the filter. Each block of the result is within 2 eps of the exact one.
    op_a, op_b: "N", "T" to transpose, "C" to conjugate and transpose, or "R" only to conjugate.
    symmetry: asserts that the result has it, so that only half is computed.
    rows, cols, inner: limit the result's rows and columns, and the summed index, in elements.
        Elements of `out` beyond the limits stay as they are.
    retain_sparsity: `out` keeps exactly the blocks that it has.
    progress: True prints the share that is done every second. A function gets that share about ten
        times a second, and stops the product by raising an exception.

    A product that is stopped leaves `out` as it was. But one that updates `out` in place, as with
    beta, runs to its end before the exception comes.
    """
    alpha, beta = _factor("alpha", alpha), _factor("beta", beta)
    dtype = common_dtype(a, b)
    if isinstance(alpha, complex | np.complexfloating):
        dtype = np.promote_types(dtype, np.complex64)
    ops = choose("op_a", op_a, Op), choose("op_b", op_b, Op)
    left = a._blocks.transposed() if ops[0] & TRANSPOSE else a._blocks
    right = b._blocks.transposed() if ops[1] & TRANSPOSE else b._blocks
    spans = ("rows", rows, left.rows), ("cols", cols, right.cols), ("inner", inner, left.cols)
    limits = [None if s is None else span_of(what, s, axis.length) for what, s, axis in spans]

    if out is None:
        if beta != 0 or retain_sparsity:
            raise ArgumentError("beta and retain_sparsity need a matrix in `out`")
        c = a._blank(dtype, symmetry, Blocks(left.rows, right.cols))
    else:
        builds_on_out = beta != 0 or retain_sparsity or rows is not None or cols is not None
        c = _target(out, dtype, symmetry, builds_on_out)
    listener = a.context._listener(progress, _printer())
    a, b = (a._as(c.dtype),) * 2 if a is b else (a._as(c.dtype), b._as(c.dtype))
    _core.multiply(
        ops[0], ops[1], complex(alpha), a._handle, b._handle, complex(beta), c._handle,
        real("eps", eps), limits[0], limits[1], limits[2], bool(retain_sparsity), listener,
    )  # fmt: skip
    return c if out is None else out._become(c)


def vdot(a: Matrix, b: Matrix) -> Any:
    """The sum of conj(A) B over all elements, which is Tr(A^H B), without forming the product."""
    dtype = common_dtype(a, b)
    a = a._as(dtype)
    return a._number(_core.dot(a._handle, b._as(dtype)._handle))


def populations(p: Matrix, s: Matrix | None = None) -> NDArray[np.float64]:
    """Mulliken's populations: the trace of each diagonal block of P S. S is I by default."""
    dtype = common_dtype(p, optional=[s])
    found = np.empty(p.block_sizes.size)
    _core.populations(p._as(dtype)._handle, handle_of(s and s._as(dtype)), found)
    return found


def localize(*matrices: Matrix, eps: float = 0) -> list[Matrix]:
    """Copies for which products on several ranks send less, judged by the first one's pattern.

    Their results lie on the ranks as they do. The solvers do this by themselves.
    """
    first, *_ = (require_matrix(matrix) for matrix in matrices)
    model = _core.create_derived(
        first._handle, real("eps", eps), kind_of(None, first.dtype, "general")
    )
    layout = Matrix._wrap(model, first.context, first._blocks, first.dtype, "general")
    return [m._copied_to(layout._blank(m.dtype, m.symmetry, name=m._name)) for m in matrices]
