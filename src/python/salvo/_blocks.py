"""The sizes of a matrix's blocks."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import ArgumentError

#: All the sizes along an axis, or one size for all blocks but the last.
BlockSizes: TypeAlias = ArrayLike

# As for a file without block sizes.
DEFAULT_EDGE = 8


class Axis:
    """The blocks along the rows, or the columns."""

    def __init__(self, block_sizes: BlockSizes, length: int | None = None) -> None:
        sizes = np.asarray(block_sizes)
        # Whole floats are allowed, as np.loadtxt() gives them.
        if sizes.dtype.kind not in "iuf" or sizes.ndim > 1 or np.any(sizes != np.trunc(sizes)):
            raise TypeError(f"block sizes must be an integer or a list of them, not {sizes!r}")
        if np.any(sizes < (1 if sizes.ndim == 0 else 0)) or np.any(sizes >= 2**31):
            raise ArgumentError(f"not all of these can be block sizes: {sizes}")
        if sizes.ndim == 0:
            if length is None:
                raise ArgumentError("the matrix's size is unknown here, so list all block sizes")
            sizes = np.diff([*range(0, length, int(sizes)), length])
        self.sizes: NDArray[np.int32] = sizes.astype(np.int32)
        self.sizes.flags.writeable = False
        self.length = int(self.sizes.sum(dtype=np.int64))

    def matches(self, other: Axis) -> bool:
        return self is other or np.array_equal(self.sizes, other.sizes)


class Blocks(NamedTuple):
    rows: Axis
    cols: Axis

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.length, self.cols.length

    def transposed(self) -> Blocks:
        return Blocks(self.cols, self.rows)

    def matches(self, other: Blocks) -> bool:
        return self.rows.matches(other.rows) and self.cols.matches(other.cols)


def cut(
    block_sizes: BlockSizes | None,
    col_block_sizes: BlockSizes | None,
    shape: tuple[int | None, int | None] = (None, None),
) -> Blocks:
    """The blocks of a matrix of that shape. The sizes give a dimension that is None."""
    row_sizes = DEFAULT_EDGE if block_sizes is None else block_sizes
    col_sizes = row_sizes if col_block_sizes is None else col_block_sizes
    rows, cols = Axis(row_sizes, shape[0]), Axis(col_sizes, shape[1])
    for axis, length, word in (rows, shape[0], "rows"), (cols, shape[1], "columns"):
        if length is not None and axis.length != length:
            hint = "; pass col_block_sizes too" if axis is cols and col_block_sizes is None else ""
            raise ArgumentError(
                f"the block sizes sum to {axis.length}, but the matrix has {length} {word}{hint}"
            )
    return Blocks(rows, rows if cols.matches(rows) else cols)
