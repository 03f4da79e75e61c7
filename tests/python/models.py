"""Random block-sparse matrices as dense arrays, for comparing salvo with NumPy and SciPy."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from hypothesis import strategies as st
from scipy import sparse

import salvo

ROOT = Path(__file__).resolve().parents[2]
WATER = ROOT / "examples/water4"

MIRRORS = {
    "symmetric": lambda a: a.T,
    "antisymmetric": lambda a: -a.T,
    "hermitian": lambda a: a.conj().T,
    "antihermitian": lambda a: -a.conj().T,
}

dtypes = st.sampled_from([np.float64, np.complex128, np.float32, np.complex64]).map(np.dtype)
symmetries = st.sampled_from(["general", *MIRRORS])
rngs = st.integers(0, 2**32).map(np.random.default_rng)
axes = st.lists(st.sampled_from([5, 1, 2, 3, 13, 0]), min_size=1, max_size=7)


@dataclass
class Model:
    array: np.ndarray
    rows: list[int]
    cols: list[int]
    symmetry: str = "general"

    def matrix(self, context):
        return salvo.Matrix.from_scipy(
            self.csr(), self.rows, self.cols, symmetry=self.symmetry, context=context
        )

    def csr(self):
        return sparse.csr_array(self.array)

    def spread(self, by_block):
        return np.repeat(np.repeat(by_block, self.rows, axis=0), self.cols, axis=1)

    def block_norms(self, array):
        strips = np.split(array, np.cumsum(self.rows)[:-1])
        cuts = np.cumsum(self.cols)[:-1]
        return np.array([[np.linalg.norm(b) for b in np.split(s, cuts, axis=1)] for s in strips])


def random_values(rng, shape, dtype):
    """Multiples of 1/8, whose sums and products are exact also in single precision."""
    real, imaginary = rng.integers(-16, 17, (2, *shape)) / 8
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


@st.composite
def models(draw, rows=None, cols=None, dtype=None, symmetry=None):
    rows = draw(axes) if rows is None else rows
    cols = draw(st.just(rows) | axes) if cols is None else cols
    rng = draw(rngs)
    dtype = draw(dtypes) if dtype is None else dtype
    model = Model(random_values(rng, (sum(rows), sum(cols)), dtype), rows, cols)
    occupancy = draw(st.sampled_from([0.5, 1, 0.2, 0]))
    model.array *= model.spread(rng.random((len(rows), len(cols))) < occupancy)
    model.symmetry = symmetry or (draw(symmetries) if rows == cols else "general")
    if model.symmetry != "general":
        model.array = model.array + MIRRORS[model.symmetry](model.array)
    return model


def assert_equal(matrix, wanted):
    wanted = wanted.toarray() if sparse.issparse(wanted) else wanted
    assert (matrix.shape, matrix.dtype) == (wanted.shape, wanted.dtype)
    np.testing.assert_array_equal(matrix.to_numpy(), wanted, strict=True)


def read_water(context):
    return [
        salvo.read(WATER / name, WATER / "blocks.txt", csr_symmetry="symmetric", context=context)
        for name in ("H.upper.text.csr", "S.upper.binary.csr")
    ]
