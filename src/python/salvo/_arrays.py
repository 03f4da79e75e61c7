"""Reads NumPy's arrays, however they are stored, without changing a value or them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy import sparse

from ._errors import ArgumentError

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

# By the values of salvo_type.
DTYPES: dict[int, DType] = {
    1: np.dtype(np.float32),
    2: np.dtype(np.float64),
    3: np.dtype(np.complex64),
    4: np.dtype(np.complex128),
}
TYPES = {dtype: number for number, dtype in DTYPES.items()}


def check_dtype(dtype: DTypeLike) -> DType:
    found: DType = np.dtype(dtype).newbyteorder("=")
    if found not in TYPES:
        raise TypeError(f"a matrix holds float32, float64, complex64 or complex128, not {found}")
    return found


def _natural_dtype(values: Array) -> DType:
    if values.dtype.kind in "iu" and values.dtype.itemsize == 8:
        for value in values[values > 2**53].tolist() + values[values < -(2**53)].tolist():
            if float(value) != value:
                raise ArgumentError(f"the integer {value} is no float64; pass dtype= to round it")
    if values.dtype.kind in "biu":
        return np.dtype(np.float64)
    return check_dtype(np.promote_types(values.dtype, np.float32))


def convert(values: Array, dtype: DTypeLike | None) -> Array:
    """Column-major, aligned and of one of salvo's types. Only a `dtype` that is given may round."""
    if values.dtype.kind not in "biufc":
        raise TypeError(f"an array of {values.dtype} does not hold numbers")
    wanted = _natural_dtype(values) if dtype is None else check_dtype(dtype)
    if values.dtype.kind == "c" and wanted.kind != "c":
        raise TypeError(f"converting {values.dtype} to {wanted} would drop the imaginary parts")
    return np.require(values, wanted, ["F_CONTIGUOUS", "ALIGNED"])


def dense(array: ArrayLike, *dimensions: int) -> Array:
    if sparse.issparse(array):
        raise TypeError("this takes a dense array; Matrix.from_scipy() takes a sparse one")
    if np.ma.is_masked(array):
        raise ArgumentError("the array has masked elements; give them values with filled()")
    found = np.asarray(array)
    if found.ndim not in dimensions:
        wanted = " or ".join(map(str, dimensions))
        raise ArgumentError(f"the array must have {wanted} axes, but has the shape {found.shape}")
    return found
