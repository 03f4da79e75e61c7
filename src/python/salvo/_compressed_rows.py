"""Between SciPy's sparse arrays and the compressed rows that each rank exchanges with salvo."""

from __future__ import annotations

import copy
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from . import _arrays, _core
from ._arguments import Span, span_of
from ._arrays import Array, DType
from ._blocks import Blocks, BlockSizes, cut
from ._context import Context
from ._errors import ArgumentError

Sparse: TypeAlias = "sparse.sparray[Any, Any] | sparse.spmatrix[Any]"
Csr: TypeAlias = "sparse.csr_array[Any, tuple[int, int]]"


class Rows(NamedTuple):
    span: tuple[int, int]
    starts: Array
    cols: Array
    values: Array


def _checked(array: Any) -> Any:
    """SciPy's conversions trust the indices, which its constructors do not all check."""
    if not sparse.issparse(array):
        raise TypeError(
            f"this takes one of SciPy's sparse arrays, not {type(array).__name__}; "
            "Matrix.from_numpy() takes a dense one"
        )
    given: Any = copy.copy(array)  # the check may replace its attributes
    if given.ndim != 2:
        raise ArgumentError(f"the array must have 2 axes, but has the shape {given.shape}")
    try:
        if given.format == "coo":
            return sparse.coo_array((given.data, (given.row, given.col)), shape=given.shape)
        if given.format in ("csr", "csc", "bsr"):
            given.check_format(full_check=True)
            if np.any(np.diff(given.indptr) < 0):
                raise ValueError("indptr must not decrease")
    except ValueError as error:
        raise ArgumentError(f"the sparse array is malformed: {error}") from None
    return given


def _as_csr(array: Any) -> Any:
    """It has the elements of `array.toarray()`, and may share the array's memory."""
    if array.dtype.kind in "fc":
        return array.tocsr()
    # Repeated entries add up in the array's own arithmetic, in which True + True is True.
    csr = array.tocsr(copy=True)
    csr.has_canonical_format = csr.has_sorted_indices = False
    csr.sum_duplicates()
    return csr


def _our_rows(
    context: Context, csr: Any, rows: Span | None, height: int, dtype: DTypeLike | None
) -> Rows:
    if rows is None:
        span = context._even_share(height)
        starts = csr.indptr[span[0] : span[1] + 1].astype(np.int64)
    else:
        span = span_of("rows", rows, height)
        starts = csr.indptr.astype(np.int64)
        if span[1] - span[0] != csr.shape[0]:
            raise ArgumentError(f"the array has {csr.shape[0]} rows, which does not match {rows!r}")
    ours = slice(starts[0], starts[-1])
    cols = np.require(csr.indices[ours], np.int64, ["C_CONTIGUOUS", "ALIGNED"])
    return Rows(span, starts - starts[0], cols, _arrays.convert(csr.data[ours], dtype))


def take(
    context: Context,
    array: Sparse,
    sizes: tuple[BlockSizes | None, BlockSizes | None],
    rows: Span | None,
    dtype: DTypeLike | None,
) -> tuple[Blocks, Rows]:
    """The matrix's blocks, and this rank's part of the array."""
    with context._together():
        csr = _as_csr(_checked(array))
        if sizes[0] is None and (edges := getattr(array, "blocksize", None)):
            sizes = edges[0], edges[1] if sizes[1] is None else sizes[1]
        blocks = cut(*sizes, (csr.shape[0] if rows is None else None, csr.shape[1]))
        ours = _our_rows(context, csr, rows, blocks.rows.length, dtype)
    if rows is None:
        context._check_same(csr)
    return blocks, ours


def give(
    context: Context, matrix: _core.Matrix, shape: tuple[int, int], dtype: DType, rows: Span | None
) -> Csr:
    with context._together():
        span = context._even_share(shape[0]) if rows is None else span_of("rows", rows, shape[0])
        starts: Array = np.empty(span[1] - span[0] + 1, np.int64)
    if context.ranks == 1 and rows is None:
        # Counting takes half as long as converting.
        capacity = round(_core.occupancy(matrix) * shape[0] * shape[1])
    else:
        matrix.to_csr(span, starts, np.empty(0, np.int64), np.empty(0, dtype))
        capacity = starts[-1]
    with context._together():
        cols: Array = np.empty(capacity, np.int64)
        values: Array = np.empty(capacity, dtype)
    matrix.to_csr(span, starts, cols, values)
    if rows is None:
        lengths, cols, values = (
            context._concatenate(part) for part in (np.diff(starts), cols, values)
        )
        starts = np.concatenate([[0], np.cumsum(lengths)])
    # SciPy's direct solvers take only 32-bit indices.
    index = np.int32 if max(*shape, values.size) < 2**31 else np.int64
    parts: Any = values, cols.astype(index, copy=False), starts.astype(index, copy=False)
    array: Csr = sparse.csr_array(parts, shape=(starts.size - 1, shape[1]))
    array.eliminate_zeros()
    return array
