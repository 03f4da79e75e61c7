from pathlib import Path

import numpy as np
import pytest
import scipy.io
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import salvo
from models import WATER, assert_equal, models

ENDINGS = {
    ".mtx": b"%%MatrixMarket",
    ".dbcsr": b"DBCSRv",
    ".csr": b"       1",
    ".binary.csr": b"\x10",
}


@settings(max_examples=40)
@given(models(), st.sampled_from(list(ENDINGS)))
def test_what_is_written_reads_back(context, folder, model, ending):
    assume(model.array.size and (not ending.endswith(".csr") or model.rows == model.cols))
    path, matrix = Path(folder, "matrix é" + ending), model.matrix(context)
    salvo.write(path, matrix)
    is_half = matrix.symmetry == ("hermitian" if matrix.dtype.kind == "c" else "symmetric")
    stated = ("symmetric" if is_half else "general") if ending.endswith(".csr") else "guess"
    sizes = () if ending == ".dbcsr" else (model.rows, model.cols)
    found = salvo.read(path, *sizes, csr_symmetry=stated, dtype=matrix.dtype, context=context)
    assert_equal(found, model.array)
    assert (found.block_sizes.tolist(), found.col_block_sizes.tolist()) == (model.rows, model.cols)


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_ending_names_the_format(context, folder, ending):
    path = Path(folder, "m" + ending)
    matrix = salvo.Matrix.identity(block_sizes=[2], context=context)
    salvo.write(path if context.rank == 0 else "", matrix)
    assert path.read_bytes().removeprefix(b"\n\0\0\0").startswith(ENDINGS[ending])


@settings(max_examples=20)
@given(models(dtype=np.dtype(float)) | models(dtype=np.dtype(complex)), st.integers(1, 6))
def test_matrix_market_to_and_from_scipy(context, folder, model, edge):
    assume(model.array.any())
    ours, theirs = Path(folder, "ours.csr"), Path(folder, f"theirs{context.rank}.mtx")
    salvo.write(ours, model.matrix(context), format="mtx")
    np.testing.assert_array_equal(scipy.io.mmread(ours, spmatrix=False).toarray(), model.array)
    scipy.io.mmwrite(theirs, model.csr())
    found = salvo.read(str(theirs), edge, context=context)
    assert_equal(found, model.array)
    assert found.block_sizes[0] == min(edge, found.shape[0])


def test_a_warning_comes_from_the_caller_s_line(context, recwarn):
    s = salvo.read(WATER / "S.upper.binary.csr", [13, 5, 5] * 4, context=context)
    assert s.symmetry == "symmetric"
    assert [(w.category, w.filename) for w in recwarn] == (
        [(salvo.SalvoWarning, __file__)] if context.rank == 0 else []
    )


def test_refusals(context, folder):
    with pytest.raises(OSError, match=r"absent\.mtx"):
        salvo.read(Path(folder, "absent.mtx"), context=context)
    with pytest.raises(salvo.FileError, match="cannot create"):
        salvo.write(
            Path(folder, "no/such.mtx"), salvo.Matrix.identity(block_sizes=[1], context=context)
        )
    with pytest.raises(ValueError, match="null byte"):
        salvo.read(f"{WATER}/S.upper.binary.csr\0.old", context=context)
    with pytest.raises(salvo.FileError, match="92 x 92"):
        salvo.read(WATER / "S.upper.binary.csr", [5], csr_symmetry="general", context=context)
