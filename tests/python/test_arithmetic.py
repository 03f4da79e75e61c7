"""The models' values make these results exact, so they must equal SciPy's in every bit."""

import operator
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import linalg

import salvo
from models import MIRRORS, Model, assert_equal, axes, dtypes, models, random_values, rngs
from salvo import Matrix

OPS = {"N": lambda a: a, "T": lambda a: a.T, "R": np.conj, "C": lambda a: a.conj().T}
scalars = st.sampled_from(
    [
        2,
        -0.5,
        2j,
        1 + 1j,
        4 + 0j,
        True,
        np.float32(2),
        np.float64(4),
        np.complex64(1j),
        np.int8(2),
        np.array(0.25),
    ]
)


@st.composite
def alike(draw):
    a = draw(models())
    return a, draw(models(a.rows, a.cols))


@st.composite
def factors(draw):
    a = draw(models())
    return a, draw(models(a.cols))


@given(factors())
def test_product(context, pair):
    a, b = pair
    assert_equal(a.matrix(context) @ b.matrix(context), a.csr() @ b.csr())


@given(alike(), st.sampled_from([operator.add, operator.sub, operator.mul]))
def test_element_by_element(context, pair, op):
    a, b = pair
    result = op(a.matrix(context), b.matrix(context))
    assert_equal(result, op(a.csr(), b.csr()))
    if op is not operator.mul and a.symmetry == b.symmetry != "general":
        assert result.symmetry != "general"


@given(models(), scalars)
def test_scalars(context, model, scalar):
    matrix = model.matrix(context)
    assert_equal(scalar * matrix, scalar * model.array)
    assert_equal(matrix * scalar, model.array * scalar)
    assert_equal(matrix / scalar, model.array / scalar)
    assert_equal(-matrix, -model.array)


@given(alike(), st.sampled_from([operator.iadd, operator.isub, operator.imul]))
def test_in_place(context, pair, op):
    a, b = (model.matrix(context) for model in pair)
    if a.dtype.kind == "f" and b.dtype.kind == "c":
        with pytest.raises(TypeError, match="cannot take"):
            op(a, b)
        assert_equal(a, pair[0].array)
    else:
        assert op(a, b) is a
        assert_equal(a, op(pair[0].array.copy(), pair[1].array))


def test_other_operands(context):
    a = Matrix.from_numpy([[1.0, 2], [3, 4]], context=context)
    assert sum([a, a, a]).trace() == 15
    assert (a * Fraction(1, 2)).trace() == 2.5
    alias = a
    a += a
    a /= 4
    a @= Matrix.diagonal_of([1, 2], context=context)
    assert (0 - alias).trace() == -4.5
    assert (Matrix.diagonal_of([2.0**-1030], context=context) / 2.0**-1031).trace() == 2
    with pytest.raises(TypeError, match="compare matrices"):
        assert a == a.copy()
    with pytest.raises(TypeError, match="from_numpy"):
        np.eye(2) - a
    with pytest.raises(TypeError, match="identity"):
        a + 1
    with pytest.raises(ZeroDivisionError):
        a / 0
    for other in np.eye(2), a.to_scipy(), "2", None:
        for op in operator.add, operator.sub, operator.mul, operator.iadd:
            with pytest.raises(TypeError):
                op(a, other)
            with pytest.raises(TypeError):
                op(other, a)
    with pytest.raises(salvo.ArgumentError, match=r"columns of op\(A\)"):
        a @ a.reblock(1)


@given(models())
def test_transposes_and_numbers(context, model):
    matrix, array = model.matrix(context), model.array
    assert_equal(matrix.T, array.T)
    assert_equal(matrix.conj(), array.conj())
    assert_equal(matrix.real, array.real)
    assert_equal(matrix.imag, array.imag)
    magnitudes = abs(array.astype(complex))
    assert matrix.norm() == pytest.approx(np.linalg.norm(magnitudes), rel=1e-14)
    assert matrix.norm("max") == pytest.approx(magnitudes.max(initial=0), rel=1e-14)
    assert matrix.norm(1) == pytest.approx(magnitudes.sum(0).max(initial=0), rel=1e-14)
    assert matrix.norm(np.inf) == pytest.approx(magnitudes.sum(1).max(initial=0), rel=1e-14)
    norms = model.spread(model.block_norms(array))
    assert matrix.occupancy() == pytest.approx(np.count_nonzero(norms) / max(array.size, 1))
    assert_equal(matrix.filtered(3.01), array * (norms >= 3.01))
    if model.rows != model.cols:
        return
    assert matrix.trace() == array.trace()
    assert type(matrix.trace()) is type(array.trace().item())
    np.testing.assert_array_equal(matrix.diagonal(), array.diagonal(), strict=True)
    for symmetry, mirror in MIRRORS.items():
        assert_equal(matrix.symmetrized(symmetry), (array + mirror(array)) / 2)


@given(alike())
def test_vdot_and_populations(context, pair):
    a, b = (model.matrix(context) for model in pair)
    assert salvo.vdot(a, b) == np.vdot(*(model.array.astype(complex) for model in pair))
    if pair[0].rows == pair[0].cols:
        for s, product in (b, pair[0].array @ pair[1].array), (None, pair[0].array):
            parts = np.split(product.diagonal().real, np.cumsum(pair[0].rows)[:-1])
            assert salvo.populations(a, s).tolist() == [part.sum() for part in parts]


@given(models(), rngs, dtypes | st.sampled_from(["i1", "i8"]), st.sampled_from([(), (1,), (35,)]))
def test_dense_factors(context, model, rng, dtype, width):
    matrix, (m, n) = model.matrix(context), model.array.shape
    x, y = random_values(rng, (n, *width), dtype)[::-1], random_values(rng, (m, *width), dtype)
    np.testing.assert_array_equal(matrix @ x, model.array @ x, strict=True)
    np.testing.assert_array_equal(y.T @ matrix, y.T @ model.array, strict=True)
    np.testing.assert_array_equal(matrix.rmatvec(y), model.array.conj().T @ y, strict=True)
    with pytest.raises(ValueError, match="does not match"):
        matrix @ np.ones(n + 1)


def test_scipy_takes_a_matrix_as_an_operator(context):
    array = 3 * np.eye(30) + np.eye(30, k=1)
    x, info = linalg.lsqr(Matrix.from_numpy(array, context=context), np.ones(30), atol=0, btol=0)[
        :2
    ]
    np.testing.assert_allclose(array @ x, 1, rtol=1e-12, err_msg=str(info))


@given(st.data(), axes, axes, axes, dtypes)
def test_multiply_with_all_options(context, data, m, n, k, dtype):
    op_a, op_b = (data.draw(st.sampled_from("NTRC")) for _ in "ab")
    a = data.draw(models(*((k, m) if op_a in "TC" else (m, k)), dtype))
    b = data.draw(models(*((n, k) if op_b in "TC" else (k, n)), dtype))
    c = data.draw(models(m, n, dtype))
    numbers = st.sampled_from([1, 0, -0.5, 2j] if dtype.kind == "c" else [1, 0, -0.5])
    alpha, beta, retains = data.draw(numbers), data.draw(numbers), data.draw(st.booleans())
    ends = st.none() | st.integers(-20, 20)
    limits = [data.draw(st.none() | st.builds(slice, ends, ends)) for _ in range(3)]

    rows, cols, inner = (limit or slice(None) for limit in limits)
    product = OPS[op_a](a.array)[rows, inner] @ OPS[op_b](b.array)[inner, cols]
    wanted = c.array.copy()
    wanted[rows, cols] = alpha * product + beta * wanted[rows, cols]
    if retains:
        wanted *= c.spread(c.block_norms(c.array) > 0)
    out = c.matrix(context)
    options = dict(zip(["rows", "cols", "inner"], limits, strict=True))
    options |= {"op_a": op_a, "op_b": op_b, "alpha": alpha, "beta": beta}
    returned = salvo.multiply(
        a.matrix(context), b.matrix(context), out=out, retain_sparsity=retains, **options
    )
    assert returned is out
    assert_equal(out, wanted)


@given(models())
def test_a_symmetric_result(context, model):
    a = model.matrix(context)
    gram = salvo.multiply(a, a, op_a="C", symmetry="hermitian")
    assert gram.symmetry == ("hermitian" if a.dtype.kind == "c" else "symmetric")
    assert_equal(gram, model.array.conj().T @ model.array)


@pytest.mark.parametrize("beta", [0, 1])
def test_only_the_caller_asserts_a_symmetry(context, beta):
    array = random_values(np.random.default_rng(0), (6, 6), float)
    a = Matrix.from_numpy(array, [1, 2, 3], context=context)
    for op, symmetry in ("N", "general"), ("T", "symmetric"):
        out = Matrix.identity(block_sizes=[1, 2, 3], context=context)
        salvo.multiply(a, a, op_a=op, alpha=-1, beta=beta, out=out, symmetry=symmetry)
        assert_equal(out, beta * np.eye(6) - OPS[op](array) @ array)
        assert out.symmetry == symmetry


@pytest.mark.parametrize("beta", [0, 1])
def test_out_may_be_an_operand(context, beta):
    array = random_values(np.random.default_rng(0), (20, 20), float)
    a = Matrix.from_numpy(array, 3, context=context)
    salvo.multiply(a, a, beta=beta, out=a)
    assert_equal(a, array @ array + beta * array)


@given(rngs, st.sampled_from([1e-2, 1e-4, 1e-6]))
def test_the_filter_s_bound(context, rng, eps):
    sizes = [13, 5, 5] * 6
    model = Model(rng.normal(size=(138, 138)), sizes, sizes)
    model.array *= model.spread(0.1 ** abs(np.subtract.outer(range(18), range(18))))
    a = model.matrix(context)
    product = salvo.multiply(a, a, eps=eps)
    assert model.block_norms(product.to_numpy() - model.array @ model.array).max() < 2 * eps
    assert product.occupancy() < 0.9


def test_localize(context):
    rng = np.random.default_rng(0)
    order = rng.permutation(90)
    band = abs(np.subtract.outer(order, order)) < 3
    model = Model(random_values(rng, (450, 450), float), [5] * 90, [5] * 90)
    model.array *= model.spread(band)
    scattered = model.matrix(context)
    a, b = salvo.localize(scattered, 2 * scattered)
    sent = [context.report()["bytes_sent"]]
    for left, right in (scattered, 2 * scattered), (a, b):
        assert_equal(left @ right, 2 * model.array @ model.array)
        sent.append(context.report()["bytes_sent"])
    assert sent[2] - sent[1] <= (sent[1] - sent[0]) / 4


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"beta": 1}, ValueError, "need a matrix in `out`"),
        ({"retain_sparsity": True}, ValueError, "need a matrix in `out`"),
        ({"eps": -1}, salvo.ArgumentError, "threshold"),
        ({"eps": None}, TypeError, "eps must be a real number"),
        ({"op_a": "H"}, ValueError, "'N', 'T', 'R', 'C'"),
        ({"alpha": "2"}, TypeError, "alpha must be a number"),
        ({"rows": range(5)}, ValueError, r"within range\(4\)"),
        ({"rows": slice(0, 4, 2)}, ValueError, "step 1"),
        ({"rows": (0, 2)}, TypeError, "a range or a slice"),
        ({"out": np.eye(4)}, TypeError, "salvo's matrices"),
    ],
)
def test_refusals(context, options, error, words):
    a = Matrix.identity(block_sizes=[2, 2], context=context)
    with pytest.raises(error, match=words):
        salvo.multiply(a, a, **options)


def test_a_refused_product_leaves_out_alone(context):
    a, out = (Matrix.identity(block_sizes=sizes, context=context) for sizes in ([2, 2], [1, 3]))
    with pytest.raises(salvo.ArgumentError, match="rows of C"):
        salvo.multiply(a, a, out=out)
    with pytest.raises(TypeError, match="cannot take a product of complex128"):
        salvo.multiply(out, out, alpha=1j, out=out)
    assert_equal(out, np.eye(4))
