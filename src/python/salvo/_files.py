"""Reading and writing matrix files. docs/files.md describes the formats."""

import os
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import DTypeLike

from . import _arrays, _core
from ._arguments import Path, choose, encode_path
from ._blocks import Axis, Blocks, BlockSizes, cut
from ._context import Context, default_context
from ._errors import ArgumentError
from ._matrix import Matrix
from ._operations import require_matrix
from ._symmetry import Symmetry

Format: TypeAlias = Literal["mtx", "dbcsr", "csr", "csr-binary"]
CsrSymmetry: TypeAlias = Literal["guess", "general", "symmetric"]

# As in the command.
_ENDINGS: dict[str, Format] = {
    ".binary.csr": "csr-binary",
    ".csr": "csr",
    ".dbcsr": "dbcsr",
    ".dm": "dbcsr",
}


def read(
    path: Path,
    block_sizes: BlockSizes | Path | None = None,
    col_block_sizes: BlockSizes | None = None,
    *,
    csr_symmetry: CsrSymmetry = "guess",
    dtype: DTypeLike | None = None,
    name: str | None = None,
    context: Context | None = None,
) -> Matrix:
    """Reads a Matrix Market file, one of CP2K's .csr files, or one of DBCSR's binary files.

    `block_sizes` may also be a text file with the sizes. The default is the file's own, or 8.
    `csr_symmetry` says whether one triangle in a .csr file is all of its matrix, or half. The other
    arguments are as for Matrix. Only rank 0's paths count.
    """
    context = context or default_context()
    col_sizes = block_sizes if col_block_sizes is None else col_block_sizes
    sizes_path, listed = None, None
    if isinstance(block_sizes, str | os.PathLike):
        if col_block_sizes is not None:
            raise ArgumentError("a file of block sizes is for both the rows and the columns")
        sizes_path, block_sizes = encode_path(block_sizes), None
    elif all(np.asarray(s).ndim == 1 for s in (block_sizes, col_sizes)):
        listed = cut(block_sizes, col_block_sizes)
    name = name or os.path.basename(os.fsencode(path)).decode(errors="replace")
    handle, type_number, symmetry, rows, cols = _core.read(
        context._handle,
        encode_path(path),
        sizes=listed and (listed.rows.sizes, listed.cols.sizes),
        sizes_path=sizes_path,
        name=name,
        type=0 if dtype is None else _arrays.TYPES[_arrays.check_dtype(dtype)],
        csr_symmetry=choose("csr_symmetry", csr_symmetry, CsrSymmetry),
    )
    blocks = listed or Blocks(Axis(rows), Axis(cols))
    found = _arrays.DTYPES[type_number]
    matrix = Matrix._wrap(handle, context, blocks, found, get_args(Symmetry)[symmetry], name)
    if listed or (block_sizes is None and col_block_sizes is None):
        return matrix
    # One size for all blocks needs the dimensions, which only the file has told.
    return matrix.reblock(rows if block_sizes is None else block_sizes, col_block_sizes)


def write(path: Path, matrix: Matrix, format: Format | None = None) -> None:
    """Writes a file, which appears whole or not at all. Only rank 0's path counts.

    By default, the endings .dbcsr, .dm, .csr and .binary.csr name their formats, and any other
    means Matrix Market. Only "dbcsr" keeps the block sizes, and only "csr" rounds, to 14 digits.
    """
    context = require_matrix(matrix).context
    if format is None:
        name = os.fsdecode(path)
        format = next((kind for end, kind in _ENDINGS.items() if name.endswith(end)), "mtx")
    # The ranks' paths may have other endings.
    numbers = context._concatenate(np.array([choose("format", format, Format)]))
    matrix._handle.write(encode_path(path), int(numbers[0]))
