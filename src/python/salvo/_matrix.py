"""The matrix, and its operators."""

from __future__ import annotations

import numbers
from typing import TYPE_CHECKING, Any, Literal, NoReturn, Self, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy import sparse

from . import _arrays, _compressed_rows, _core, _spy, _symmetry
from ._arguments import Span, real
from ._arrays import Array, DType
from ._blocks import Axis, Blocks, BlockSizes, cut
from ._compressed_rows import Csr, Sparse
from ._context import Context, default_context
from ._errors import ArgumentError
from ._symmetry import Symmetry

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Scalar: TypeAlias = complex | np.number[Any]

# The values of salvo_op, and of salvo_norm.
NONE, TRANSPOSE, CONJUGATE, ADJOINT = range(4)
_NORMS = {"fro": 0, "max": 1, np.inf: 2}

# The columns of a dense factor are multiplied in blocks of this width.
_DENSE_EDGE = 32


def as_scalar(value: object) -> Scalar | None:
    """A number keeps its type if it is NumPy's, as that decides the result's."""
    if isinstance(value, np.ndarray | np.generic):
        array: Any = value
        return array[()] if array.ndim == 0 and array.dtype.kind in "biufc" else None
    if isinstance(value, numbers.Real):
        return float(value)
    return complex(value) if isinstance(value, numbers.Complex) else None


def _not_an_operand(other: object) -> Any:
    """NumPy's and SciPy's own messages would not say what to do."""
    if isinstance(other, np.ndarray) or sparse.issparse(other):
        raise TypeError("convert the array first, with Matrix.from_numpy() or Matrix.from_scipy()")
    return NotImplemented


def kind_of(name: str | None, dtype: DType, symmetry: Symmetry) -> tuple[str, int, int]:
    return name or "unnamed", _arrays.TYPES[dtype], _symmetry.number_of(symmetry)


class Matrix:
    """A block-sparse matrix. Make one with from_scipy(), from_numpy() or salvo.read().

    `@` is the exact product, and salvo.multiply() the filtered one. `*` goes element by element.
    Operands need the same context and matching block sizes, and their types combine as in NumPy.
    No result shares memory with anything else.

    The constructors share these arguments:

    block_sizes: the size of each block row, such as each atom's number of basis functions, or one
        size for all. The default is 8.
    col_block_sizes: the same for the columns, if they differ.
    symmetry: with one, only half of the blocks are stored. An array must have it, or else be zero
        on one side of the diagonal.
    dtype: by default the array's. Integers become float64, if that is exact.
    name: for messages.
    context: by default, salvo.default_context().
    """

    _handle: _core.Matrix
    _context: Context
    _blocks: Blocks
    _dtype: DType
    _symmetry: Symmetry
    _name: str | None

    # NumPy then leaves `array @ matrix` and `number * matrix` to the methods below.
    __array_ufunc__ = None

    def __init__(self, *_: NoReturn) -> None:
        raise TypeError("use Matrix.from_scipy(), Matrix.from_numpy() or salvo.read()")

    @classmethod
    def _wrap(
        cls,
        handle: _core.Matrix,
        context: Context,
        blocks: Blocks,
        dtype: DType,
        symmetry: Symmetry,
        name: str | None = None,
    ) -> Self:
        matrix = object.__new__(cls)
        matrix._handle, matrix._context, matrix._blocks = handle, context, blocks
        matrix._dtype, matrix._name = dtype, name
        matrix._symmetry = _symmetry.normalized(symmetry, dtype)
        return matrix

    @classmethod
    def _create(
        cls, context: Context, blocks: Blocks, dtype: DType, symmetry: Symmetry, name: str | None
    ) -> Self:
        kind = kind_of(name, dtype, symmetry)
        handle = _core.create(context._handle, blocks.rows.sizes, blocks.cols.sizes, kind)
        return cls._wrap(handle, context, blocks, dtype, symmetry, name)

    def _blank(
        self,
        dtype: DType,
        symmetry: Symmetry = "general",
        blocks: Blocks | None = None,
        name: str | None = None,
    ) -> Matrix:
        """A matrix without blocks, which lies on the ranks as this one does if it can."""
        if blocks is not None and not blocks.matches(self._blocks):
            return Matrix._create(self._context, blocks, dtype, symmetry, name)
        handle = _core.create_like(self._handle, kind_of(name, dtype, symmetry))
        return Matrix._wrap(handle, self._context, self._blocks, dtype, symmetry, name)

    # ---- Creating and converting ----

    @classmethod
    def zeros(
        cls,
        *,
        block_sizes: BlockSizes,
        col_block_sizes: BlockSizes | None = None,
        symmetry: Symmetry = "general",
        dtype: DTypeLike = np.float64,
        name: str | None = None,
        context: Context | None = None,
    ) -> Self:
        """A matrix without blocks. The sizes go by keyword, lest a shape be taken for them."""
        blocks, checked = cut(block_sizes, col_block_sizes), _arrays.check_dtype(dtype)
        return cls._create(context or default_context(), blocks, checked, symmetry, name)

    @classmethod
    def diagonal_of(
        cls,
        diagonal: ArrayLike,
        block_sizes: BlockSizes | None = None,
        *,
        dtype: DTypeLike | None = None,
        name: str | None = None,
        context: Context | None = None,
    ) -> Self:
        """The matrix with these elements on its diagonal."""
        context = context or default_context()
        with context._together():
            given = _arrays.dense(diagonal, 1)
            values = _arrays.convert(given, dtype)
            blocks = cut(block_sizes, None, (values.size, values.size))
        context._check_same(values)
        symmetry: Symmetry = "symmetric" if given.dtype.kind == "c" else "hermitian"
        matrix = cls._create(context, blocks, values.dtype, symmetry, name)
        _core.set_diagonal(values, matrix._handle)
        return matrix

    @classmethod
    def identity(
        cls,
        *,
        block_sizes: BlockSizes,
        dtype: DTypeLike = np.float64,
        name: str | None = None,
        context: Context | None = None,
    ) -> Self:
        ones = np.ones(Axis(block_sizes).length)
        return cls.diagonal_of(ones, block_sizes, dtype=dtype, name=name, context=context)

    @classmethod
    def from_numpy(
        cls,
        array: ArrayLike,
        block_sizes: BlockSizes | None = None,
        col_block_sizes: BlockSizes | None = None,
        *,
        symmetry: Symmetry = "general",
        dtype: DTypeLike | None = None,
        name: str | None = None,
        context: Context | None = None,
    ) -> Self:
        """Copies the blocks that are not all zeros. Every rank passes the whole array."""
        context = context or default_context()
        with context._together():
            values = _arrays.convert(_arrays.dense(array, 2), dtype)
            blocks = cut(block_sizes, col_block_sizes, (values.shape[0], values.shape[1]))
        context._check_same(values)
        matrix = cls._create(context, blocks, values.dtype, symmetry, name)
        matrix._handle.from_dense(values)
        return matrix

    @classmethod
    def from_scipy(
        cls,
        array: Sparse,
        block_sizes: BlockSizes | None = None,
        col_block_sizes: BlockSizes | None = None,
        *,
        rows: Span | None = None,
        symmetry: Symmetry = "general",
        dtype: DTypeLike | None = None,
        name: str | None = None,
        context: Context | None = None,
    ) -> Self:
        """Copies a sparse array of any format. One in BSR has its own blocks by default.

        Every rank passes the whole array. Or each passes only some `rows` of the matrix, which no
        other does, and lists all block sizes.
        """
        context = context or default_context()
        sizes = block_sizes, col_block_sizes
        blocks, ours = _compressed_rows.take(context, array, sizes, rows, dtype)
        matrix = cls._create(context, blocks, ours.values.dtype, symmetry, name)
        matrix._handle.from_csr(*ours)
        return matrix

    def to_numpy(self) -> NDArray[Any]:
        """The whole matrix, on every rank."""
        with self._context._together():
            values = np.empty(self.shape, self._dtype, order="F")
        self._handle.to_dense(values)
        return values

    def to_scipy(self, rows: Span | None = None) -> Csr:
        """The elements that are not zero: all on every rank, or each rank's own `rows`."""
        return _compressed_rows.give(self._context, self._handle, self.shape, self._dtype, rows)

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("a salvo.Matrix does not become dense unasked; call its to_numpy()")

    def __reduce__(self) -> NoReturn:
        raise TypeError("a salvo.Matrix cannot be pickled; use salvo.write() or its to_scipy()")

    # ---- What each rank knows by itself ----

    @property
    def shape(self) -> tuple[int, int]:
        return self._blocks.shape

    @property
    def ndim(self) -> int:
        return 2

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def symmetry(self) -> Symmetry:
        """The one that it is stored with. A real matrix's is never called Hermitian."""
        return self._symmetry

    @property
    def block_sizes(self) -> NDArray[np.int32]:
        return self._blocks.rows.sizes

    @property
    def col_block_sizes(self) -> NDArray[np.int32]:
        return self._blocks.cols.sizes

    @property
    def context(self) -> Context:
        return self._context

    def __repr__(self) -> str:
        title = f"salvo.Matrix {self._name!r}" if self._name else "salvo.Matrix"
        text = (
            f"{title}: {self.shape[0]} x {self.shape[1]} {self._dtype}, {self._symmetry}, "
            f"in {self.block_sizes.size} x {self.col_block_sizes.size} blocks"
        )
        if stored := self._handle.peek():
            text += f"; {stored[0]:,} stored with {stored[1]:,} elements"
            if self._context.ranks > 1:
                text += f" on rank {self._context.rank} of {self._context.ranks}"
        elif self._context.closed:
            text += "; its context is closed"
        return f"<{text}>"

    # ---- Numbers ----

    def _number(self, value: complex) -> Any:
        return value if self._dtype.kind == "c" else value.real

    def trace(self) -> Any:
        """A float, or a complex number for a complex matrix."""
        return self._number(_core.trace(self._handle))

    def diagonal(self) -> NDArray[Any]:
        values = np.empty(self.shape[0], self._dtype)
        _core.get_diagonal(self._handle, values)
        return values

    def norm(self, ord: Literal["fro", "max"] | float = "fro") -> float:
        """Frobenius's norm, the largest |element|, or the norm 1 or np.inf as in NumPy."""
        if ord == 1:
            return self.T.norm(np.inf)
        if ord not in _NORMS:
            raise ArgumentError(f"ord must be 'fro', 'max', 1 or np.inf, not {ord!r}")
        return _core.norm(self._handle, _NORMS[ord])

    def occupancy(self) -> float:
        """The fraction of the elements that lie in blocks."""
        return _core.occupancy(self._handle)

    def spy(self, ax: Axes | None = None, **style: Any) -> Axes:
        """Draws the blocks to scale, coloured by their norms, and returns the axes.

        `style` goes to Matplotlib's pcolormesh(). Every rank gets the whole picture.
        """
        norms = np.frombuffer(self._handle.block_norms()).reshape(-1, 3)
        picture = _spy.Picture(self._blocks, norms, mirrors=self._symmetry != "general")
        picture.join(self._context)
        return picture.draw(ax, self._name, style)

    # ---- New matrices ----

    def _transposed(self, op: int) -> Matrix:
        blocks = self._blocks.transposed() if op & TRANSPOSE else None
        result = self._blank(self._dtype, self._symmetry, blocks)
        _core.transpose(op, self._handle, result._handle)
        return result

    @property
    def T(self) -> Matrix:
        """The transpose, as a copy. salvo.multiply() transposes its operands for less."""
        return self._transposed(TRANSPOSE)

    def conj(self) -> Matrix:
        return self._transposed(CONJUGATE)

    def _copied_to(self, target: Matrix) -> Matrix:
        """Returns the target, which keeps its own symmetry and its place on the ranks."""
        _core.transpose(NONE, self._handle, target._handle)
        return target

    def _part(self, which: str) -> Matrix:
        rows = range(*self._context._even_share(self.shape[0]))
        ours = getattr(self.to_scipy(rows), which)
        sizes = self.block_sizes, self.col_block_sizes
        return Matrix.from_scipy(ours, *sizes, rows=rows, context=self._context)

    @property
    def real(self) -> Matrix:
        return self._part("real") if self._dtype.kind == "c" else self.copy()

    @property
    def imag(self) -> Matrix:
        return self._part("imag") if self._dtype.kind == "c" else self._blank(self._dtype)

    def copy(self) -> Matrix:
        return self._copied_to(self._blank(self._dtype, self._symmetry, name=self._name))

    def __copy__(self) -> Matrix:
        return self.copy()

    def __deepcopy__(self, _: object) -> Matrix:
        return self.copy()

    def _converted(self, dtype: DType, symmetry: Symmetry, blocks: Blocks | None = None) -> Matrix:
        result = self._blank(dtype, symmetry, blocks, self._name)
        _core.reblock(self._handle, result._handle)
        return result

    def _as(self, dtype: DType, symmetry: Symmetry = "general") -> Matrix:
        """An operand of that type, for a result of that symmetry."""
        if dtype == self._dtype:
            return self
        if symmetry == "general":
            symmetry = _symmetry.inherited((self._symmetry, self._dtype))
        return self._converted(dtype, symmetry)

    def astype(self, dtype: DTypeLike) -> Matrix:
        """A copy of another type. For a real copy of a complex matrix, take its `real`."""
        checked = _arrays.check_dtype(dtype)
        return self.copy() if checked == self._dtype else self._as(checked)

    def reblock(self, block_sizes: BlockSizes, col_block_sizes: BlockSizes | None = None) -> Matrix:
        """A copy in other blocks, such as molecules for atoms."""
        blocks = cut(block_sizes, col_block_sizes, self.shape)
        is_square = blocks.rows is blocks.cols
        return self._converted(self._dtype, self._symmetry if is_square else "general", blocks)

    def filtered(self, eps: float) -> Matrix:
        """A copy without the blocks whose Frobenius norm is below `eps`."""
        result = self.copy()
        _core.filter(real("eps", eps), result._handle)
        return result

    def symmetrized(self, symmetry: Symmetry = "hermitian") -> Matrix:
        """The part that has this symmetry, such as (A + A^H) / 2, stored with it."""
        result = self._blank(self._dtype, symmetry, name=self._name)
        _core.symmetrize(_symmetry.number_of(symmetry), self._handle, result._handle)
        return result

    # ---- Operators ----

    def _scaled(self, factor: Scalar) -> Matrix:
        dtype = _arrays.check_dtype(np.result_type(self._dtype, factor))
        symmetry = _symmetry.inherited((self._symmetry, self._dtype), factor=complex(factor))
        result = self._blank(dtype, symmetry)
        _core.add(complex(factor), self._as(dtype, symmetry)._handle, 0, result._handle)
        return result

    def _sum(self, sign: int, other: object) -> Matrix:
        if not isinstance(other, Matrix):
            number = as_scalar(other)
            if number is None:
                return _not_an_operand(other)  # type: ignore[no-any-return]
            if number != 0:
                raise TypeError(
                    "adding a number to every element would fill the matrix; "
                    "add a multiple of Matrix.identity() to shift its diagonal"
                )
            return self.copy()
        dtype = np.promote_types(self._dtype, other._dtype)
        symmetry = _symmetry.inherited(*((m._symmetry, m._dtype) for m in (self, other)))
        result = self._as(dtype, symmetry)._copied_to(self._blank(dtype, symmetry))
        _core.add(sign, other._as(dtype, symmetry)._handle, 1, result._handle)
        return result

    def __add__(self, other: Matrix | int) -> Matrix:
        return self._sum(1, other)

    def __radd__(self, other: int) -> Matrix:
        """Only for 0, with which sum() begins."""
        return self._sum(1, other)

    def __sub__(self, other: Matrix) -> Matrix:
        return self._sum(-1, other)

    def __rsub__(self, other: int) -> Matrix:
        return (-self)._sum(1, other)

    def __neg__(self) -> Matrix:
        return self._scaled(-1)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Matrix) and other is not self:
            raise TypeError("compare matrices by (a - b).norm(), or their identity by `is`")
        return other is self

    __hash__ = object.__hash__

    def __pos__(self) -> Matrix:
        return self.copy()

    def __mul__(self, other: Matrix | Scalar) -> Matrix:
        if not isinstance(other, Matrix):
            return self.__rmul__(other)
        dtype = np.promote_types(self._dtype, other._dtype)
        result = self._blank(dtype)
        _core.hadamard(self._as(dtype)._handle, other._as(dtype)._handle, result._handle)
        return result

    def __rmul__(self, other: Scalar) -> Matrix:
        factor = as_scalar(other)
        return _not_an_operand(other) if factor is None else self._scaled(factor)

    def __truediv__(self, other: Scalar) -> Matrix:
        divisor = as_scalar(other)
        if divisor is None:
            return NotImplemented
        dtype = _arrays.check_dtype(np.result_type(self._dtype, divisor))
        number = complex(divisor) if dtype.kind == "c" else complex(divisor).real
        if 0 < abs(number) < np.finfo(dtype).tiny:  # its reciprocal may overflow
            return self._scaled(dtype.type(2.0**64)) / (number * 2.0**64)
        return self._scaled(dtype.type(1 / number))

    def _become(self, result: Matrix) -> Self:
        """Takes over a result's content, so that a failure on the way changes nothing."""
        if result is NotImplemented:
            return NotImplemented  # type: ignore[no-any-return]
        if result._dtype.kind != self._dtype.kind:
            raise TypeError(f"a matrix of {self._dtype} cannot take a result of {result._dtype}")
        result = result._as(self._dtype)
        vars(self).update(_handle=result._handle, _symmetry=result._symmetry)
        return self

    def __iadd__(self, other: Matrix | int) -> Self:
        return self._become(self._sum(1, other))

    def __isub__(self, other: Matrix) -> Self:
        return self._become(self._sum(-1, other))

    def __imul__(self, other: Matrix | Scalar) -> Self:
        return self._become(self.__mul__(other))

    def __itruediv__(self, other: Scalar) -> Self:
        return self._become(self.__truediv__(other))

    def _product(self, op: int, other: Matrix) -> Matrix:
        dtype = np.promote_types(self._dtype, other._dtype)
        rows = self._blocks.cols if op & TRANSPOSE else self._blocks.rows
        result = self._blank(dtype, blocks=Blocks(rows, other._blocks.cols))
        a, b = self._as(dtype), other._as(dtype)
        _core.multiply(op, NONE, 1, a._handle, b._handle, 0, result._handle)
        return result

    def _apply(self, op: int, array: ArrayLike) -> Array:
        """op(A) times a vector or a dense matrix, which is whole on every rank."""
        rows, inner = self._blocks.transposed() if op & TRANSPOSE else self._blocks
        with self._context._together():
            given = _arrays.dense(array, 1, 2)
            if len(given) != inner.length:
                raise ArgumentError(
                    f"a matrix of shape {self.shape} does not match an array whose summed axis "
                    f"has {len(given)} elements"
                )
            x = _arrays.convert(given, np.promote_types(self._dtype, given.dtype))
        if x.ndim == 2:
            factor = Matrix.from_numpy(x, inner.sizes, _DENSE_EDGE, context=self._context)
            return self._product(op, factor).to_numpy()
        self._context._check_same(x)
        y = np.empty(rows.length, x.dtype)
        _core.multiply_vector(op, self._as(x.dtype)._handle, x, y)
        return y

    @overload
    def __matmul__(self, other: Matrix) -> Matrix: ...  # type: ignore[overload-overlap]
    @overload
    def __matmul__(self, other: ArrayLike) -> NDArray[Any]: ...
    def __matmul__(self, other: Matrix | ArrayLike) -> Matrix | NDArray[Any]:
        return self._product(NONE, other) if isinstance(other, Matrix) else self._apply(NONE, other)

    def __imatmul__(self, other: Matrix) -> Self:  # type: ignore[misc]
        if not isinstance(other, Matrix):
            raise TypeError(f"`@=` takes a salvo.Matrix, not {type(other).__name__}")
        if not other._blocks.cols.matches(self._blocks.cols):
            raise ArgumentError("`@=` cannot change a matrix's shape or block sizes")
        return self._become(self @ other)

    def __rmatmul__(self, other: ArrayLike) -> NDArray[Any]:
        return self._apply(TRANSPOSE, _arrays.dense(other, 1, 2).T).T

    def matvec(self, x: ArrayLike) -> NDArray[Any]:
        """A x. With this and rmatvec(), scipy.sparse.linalg takes the matrix as an operator."""
        return self._apply(NONE, x)

    def rmatvec(self, x: ArrayLike) -> NDArray[Any]:
        """A^H x."""
        return self._apply(ADJOINT, x)
