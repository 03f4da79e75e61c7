import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import salvo
from models import assert_equal, dtypes, models, rngs
from salvo import Matrix

FORMATS = ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"]


def unaligned(array):
    memory = np.empty(array.nbytes + 1, np.uint8)[1:]
    view = memory.view(array.dtype).reshape(array.shape)
    view[...] = array
    return view


def read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


LAYOUTS = [
    np.ascontiguousarray,
    np.asfortranarray,
    lambda a: np.flip(np.flip(a).copy()),
    lambda a: np.repeat(a, 2, axis=0)[::2],
    lambda a: np.repeat(a, 3, axis=-1)[..., ::3],
    lambda a: a.astype(a.dtype.newbyteorder()),
    unaligned,
    read_only,
]
layouts = st.sampled_from(LAYOUTS)


@given(models(), layouts)
def test_dense_arrays_in_any_layout(context, model, layout):
    array = layout(model.array)
    matrix = Matrix.from_numpy(
        array, model.rows, model.cols, symmetry=model.symmetry, context=context
    )
    assert_equal(matrix, model.array)
    assert matrix.block_sizes.tolist() == model.rows
    assert matrix.col_block_sizes.tolist() == model.cols


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@given(models(), st.sampled_from(FORMATS), st.sampled_from([sparse.coo_array, sparse.coo_matrix]))
def test_every_sparse_format(context, model, format, kind):
    array = kind(model.array)
    array = array.asformat(format) if model.array.size else array
    matrix = Matrix.from_scipy(
        array, model.rows, model.cols, symmetry=model.symmetry, context=context
    )
    assert_equal(matrix, model.array)
    found, wanted = matrix.to_scipy(), model.csr()
    assert isinstance(found, sparse.csr_array)
    assert found.shape == wanted.shape
    for part in "data", "indices", "indptr":
        np.testing.assert_array_equal(getattr(found, part), getattr(wanted, part), strict=True)


@pytest.mark.filterwarnings("ignore:.*non-integer dtype")
@given(
    rngs,
    st.sampled_from(["f8", "c8", "?", "i1", "u1", "i4", "u8"]),
    st.sampled_from(["i4", "i8", "i2", "u1", "u8", ">i4"]),
    st.sampled_from([sparse.csr_array, sparse.csc_array]),
    layouts,
)
def test_unsorted_and_repeated_entries(context, rng, dtype, index, kind, layout):
    """They add up as SciPy adds them, and the caller's arrays stay as they are."""
    indptr = np.sort(np.r_[0, rng.integers(0, 61, 6), 60])
    parts = rng.integers(0, 100, 60).astype(dtype), rng.integers(0, 7, 60), indptr
    wanted = kind(copy.deepcopy(parts), shape=(7, 7)).toarray()
    array = kind(copy.deepcopy(parts), shape=(7, 7))
    array.data = layout(array.data)
    array.indices, array.indptr = (layout(part.astype(index)) for part in parts[1:])
    matrix = Matrix.from_scipy(array, 3, context=context)
    np.testing.assert_array_equal(matrix.to_numpy(), wanted)
    for found, given_part in zip((array.data, array.indices, array.indptr), parts, strict=True):
        np.testing.assert_array_equal(found, given_part)
    assert array.indices.itemsize == np.dtype(index).itemsize


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", ">i4"])
def test_integers_become_doubles(context, dtype):
    array = np.array([[1, 0, 7], [0, 120, 3]]).astype(dtype)
    assert_equal(Matrix.from_numpy(array, context=context), array.astype(float))


def test_other_dense_inputs(context):
    assert_equal(Matrix.from_numpy([[1, 2j]], context=context), np.array([[1, 2j]]))
    assert_equal(Matrix.from_numpy(np.eye(2, dtype="f2"), context=context), np.eye(2, dtype="f4"))
    assert_equal(
        Matrix.from_numpy(np.broadcast_to(2.0, (3, 9)), context=context), np.full((3, 9), 2.0)
    )
    assert_equal(Matrix.from_numpy(np.zeros((0, 3)), context=context), np.zeros((0, 3)))
    special = np.array([[np.nan, 0], [-np.inf, 5e-324]])
    assert_equal(Matrix.from_numpy(special, 1, context=context), special)
    assert_equal(Matrix.from_scipy(sparse.coo_array(special), 1, context=context), special)


def test_an_integer_is_rounded_only_on_request(context):
    assert Matrix.from_numpy([[2**62, -(2**63)]], context=context).to_numpy()[0, 0] == 2**62
    for value in 2**53 + 1, -(2**53) - 1, 2**64 - 1:
        with pytest.raises(salvo.ArgumentError, match=f"{value} is no float64"):
            Matrix.from_numpy([[value]], context=context)
        with pytest.raises(salvo.ArgumentError, match=f"{value} is no float64"):
            Matrix.from_scipy(sparse.csr_array([[value]]), context=context)
        assert Matrix.from_numpy([[value]], dtype=float, context=context).trace() == float(value)


@pytest.mark.parametrize(
    ("array", "options", "error", "words"),
    [
        (np.ones(3), {}, ValueError, "2 axes"),
        (np.array([["1"]]), {}, TypeError, "does not hold numbers"),
        (np.array([[None]]), {}, TypeError, "does not hold numbers"),
        (np.ones((2, 2), "m8[s]"), {}, TypeError, "does not hold numbers"),
        (np.ones((2, 2), np.longdouble), {}, TypeError, "not float128"),
        (np.ones((2, 2), complex), {"dtype": float}, TypeError, "imaginary"),
        (np.ones((2, 2)), {"dtype": int}, TypeError, "not int64"),
        (np.ma.masked_equal(np.eye(2), 1), {}, ValueError, "masked"),
        (sparse.eye_array(2), {}, TypeError, "from_scipy"),
        (np.eye(4), {"block_sizes": [2, 3]}, ValueError, "sum to 5, but the matrix has 4 rows"),
        (np.eye(4, 5), {"block_sizes": [2, 2]}, ValueError, "pass col_block_sizes"),
        (np.eye(4), {"block_sizes": [5, -1]}, ValueError, "block sizes"),
        (np.eye(4), {"block_sizes": [2**32 + 4]}, ValueError, "block sizes"),
        (np.eye(4), {"block_sizes": 0}, ValueError, "block sizes"),
        (np.eye(4), {"block_sizes": [1.5, 2.5]}, TypeError, "integer"),
        (np.eye(4), {"symmetry": "upper"}, ValueError, "one of 'general'"),
        ([[1, 2], [3, 4]], {"symmetry": "symmetric", "name": "F"}, salvo.ArgumentError, '"F"'),
    ],
)
def test_refusals(context, array, options, error, words):
    with pytest.raises(error, match=words):
        Matrix.from_numpy(array, context=context, **options)


@pytest.mark.parametrize("format", ["csr", "csc", "bsr", "coo"])
@pytest.mark.parametrize("index", [-1, 10**8])
def test_indices_beyond_the_matrix_are_refused(context, format, index):
    array = sparse.eye_array(4, format=format)
    (array.row if format == "coo" else array.indices)[2] = index
    with pytest.raises(salvo.ArgumentError, match="malformed"):
        Matrix.from_scipy(array, context=context)


def test_other_sparse_inputs_are_refused(context):
    array = sparse.csc_array((3, 3))
    array.indptr[1] = 10**8
    with pytest.raises(salvo.ArgumentError, match="malformed"):
        Matrix.from_scipy(array, context=context)
    with pytest.raises(salvo.ArgumentError, match="2 axes"):
        Matrix.from_scipy(sparse.coo_array([1.0, 2.0]), context=context)
    with pytest.raises(TypeError, match="from_numpy"):
        Matrix.from_scipy(np.eye(2), context=context)


def test_block_sizes_by_default(context):
    bsr = Matrix.from_scipy(sparse.bsr_array(np.eye(6), blocksize=(2, 3)), context=context)
    assert (bsr.block_sizes.tolist(), bsr.col_block_sizes.tolist()) == ([2, 2, 2], [3, 3])
    assert Matrix.from_numpy(np.eye(19), context=context).block_sizes.tolist() == [8, 8, 3]
    loaded = Matrix.from_numpy(np.eye(3), np.array([1.0, 2.0]), context=context)
    assert loaded.block_sizes.tolist() == [1, 2]


@given(models(symmetry="hermitian", rows=[2, 3, 1], cols=[2, 3, 1]), st.booleans())
def test_a_triangle_stands_for_a_symmetric_matrix(context, model, upper):
    half = (sparse.triu if upper else sparse.tril)(model.csr())
    matrix = Matrix.from_scipy(half, model.rows, symmetry="hermitian", context=context)
    assert_equal(matrix, model.array)


@given(models(), rngs)
def test_each_rank_with_its_own_rows(context, model, rng):
    height = model.array.shape[0]
    cuts = np.sort(np.r_[0, rng.integers(0, height + 1, context.ranks - 1), height])
    turn = context.ranks - 1 - context.rank
    ours = slice(int(cuts[turn]), int(cuts[turn + 1]))
    matrix = Matrix.from_scipy(
        model.csr()[ours],
        model.rows,
        model.cols,
        rows=ours,
        symmetry=model.symmetry,
        context=context,
    )
    assert_equal(matrix, model.array)
    np.testing.assert_array_equal(matrix.to_scipy(ours).toarray(), model.array[ours], strict=True)


def test_one_rank_s_bad_array_fails_on_all(context, ranks):
    is_last = ranks.rank == ranks.size - 1
    with pytest.raises(TypeError if is_last else salvo.ArgumentError, match="not NoneType"):
        Matrix.from_scipy(None if is_last else sparse.eye_array(4), context=context)
    assert Matrix.identity(block_sizes=[2, 2], context=context).trace() == 4


@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_arrays_that_differ_between_the_ranks_are_refused(context, ranks, dtype):
    array = np.random.default_rng(0).normal(size=(40, 40)).astype(dtype)
    a = Matrix.from_numpy(array * (1 + 4 * np.finfo(dtype).eps * ranks.rank), context=context)
    array[7] *= ranks.rank != 2
    for call in [
        lambda: Matrix.from_numpy(array, context=context),
        lambda: Matrix.from_scipy(sparse.coo_array(array), context=context),
        lambda: Matrix.diagonal_of(array[:, 0], context=context),
        lambda: a @ array[:, 0],
        lambda: array @ a,
    ]:
        with pytest.raises(salvo.ArgumentError, match="ranks 0 and 2 differ"):
            call()


@given(models(), dtypes, st.integers(1, 9))
def test_astype_and_reblock(context, model, dtype, edge):
    matrix = model.matrix(context)
    assert_equal(matrix.reblock(edge), model.array)
    assert matrix.reblock(edge).block_sizes.max(initial=0) == min(edge, matrix.shape[0])
    if dtype.kind == "f" and matrix.dtype.kind == "c":
        with pytest.raises(salvo.ArgumentError, match="complex"):
            matrix.astype(dtype)
    else:
        assert_equal(matrix.astype(dtype), model.array.astype(dtype))


def test_simple_matrices(context):
    assert_equal(
        Matrix.zeros(block_sizes=[1, 2], col_block_sizes=[4], dtype="c8", context=context),
        np.zeros((3, 4), "c8"),
    )
    assert_equal(
        Matrix.identity(block_sizes=[1, 2], dtype=complex, context=context),
        np.eye(3, dtype=complex),
    )
    assert_equal(Matrix.diagonal_of([1, 2j, 3], 2, context=context), np.diag([1, 2j, 3]))
    with pytest.raises(salvo.ArgumentError, match="list all block sizes"):
        Matrix.zeros(block_sizes=3, context=context)


def test_copies_share_nothing(context):
    array = np.ones((2, 2), order="F")
    matrix = Matrix.from_numpy(array, context=context)
    copies = [matrix.copy(), copy.copy(matrix), copy.deepcopy(matrix), +matrix, matrix + 0]
    array[:] = 5
    matrix.to_numpy()[:] = 7
    matrix *= 3
    assert [m.trace() for m in [matrix, *copies]] == [6, 2, 2, 2, 2, 2]


def test_nothing_converts_unasked(context):
    matrix = Matrix.identity(block_sizes=[2], context=context)
    for convert in np.asarray, pickle.dumps, Matrix:
        with pytest.raises(TypeError, match=r"to_numpy|to_scipy|from_scipy"):
            convert(matrix)
