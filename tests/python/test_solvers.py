import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, special

import salvo
from models import read_water, rngs
from salvo import Matrix

N, OCCUPIED = 18, 7
SIZES = [4, 1, 1] * 3
few = settings(max_examples=12)


def with_eigenvalues(rng, values, is_complex):
    real, imaginary = rng.normal(size=(2, N, N))
    q = np.linalg.qr(real + 1j * imaginary if is_complex else real).Q
    array = (q * values) @ q.conj().T
    return (array + array.conj().T) / 2


@st.composite
def pencils(draw):
    """H has a gap around 0. S may be real where H is not, or missing."""
    rng, is_complex = draw(rngs), draw(st.booleans())
    energies = rng.uniform(0.2, 2, N) * np.where(np.arange(N) < OCCUPIED, -1, 1)
    s = with_eigenvalues(rng, rng.uniform(0.3, 2, N), is_complex and draw(st.booleans()))
    h = with_eigenvalues(rng, energies, is_complex)
    return h, draw(st.sampled_from([s, None])), draw(st.sampled_from(["general", "hermitian"]))


def load(context, symmetry, *arrays):
    return [
        a if a is None else Matrix.from_numpy(a, SIZES, symmetry=symmetry, context=context)
        for a in arrays
    ]


def assert_near(matrix, wanted):
    assert np.linalg.norm(matrix.to_numpy() - wanted, 2) < 1e-9


@few
@given(pencils(), st.sampled_from(["trs4", "tc2", "sign"]))
def test_density_matrix(context, pencil, method):
    h, s, symmetry = pencil
    e, c = linalg.eigh(h, s)
    result = salvo.density_matrix(
        *load(context, symmetry, h, s), occupied=OCCUPIED, method=method, energy_weighted=True
    )
    e_low, c_low = e[:OCCUPIED], c[:, :OCCUPIED]
    assert_near(result.matrix, c_low @ c_low.conj().T)
    assert_near(result.energy_weighted, c_low * e_low @ c_low.conj().T)
    assert (result.occupied, result.band_energy) == pytest.approx((OCCUPIED, e_low.sum()))
    assert e[OCCUPIED - 1] < result.chemical_potential < e[OCCUPIED]


@few
@given(pencils(), st.sampled_from([{"occupied": 9.5}, {"mu": 0.4}]))
def test_fermi_dirac(context, pencil, fixed):
    h, s, symmetry = pencil
    e, c = linalg.eigh(h, s)
    result = salvo.fermi_dirac(*load(context, symmetry, h, s), temperature=0.1, **fixed)
    f = special.expit((result.chemical_potential - e) / 0.1)
    found = {"occupied": f.sum(), "mu": result.chemical_potential}
    assert {key: found[key] for key in fixed} == pytest.approx(fixed)
    assert_near(result.matrix, c * f @ c.conj().T)
    assert result.entropy == pytest.approx((special.entr(f) + special.entr(1 - f)).sum())
    assert result.energy_weighted is None


@few
@given(pencils())
def test_functions_of_a_matrix(context, pencil):
    h, _, symmetry = pencil
    square, skewed = h @ h, h + np.triu(h, 1) / 50
    a, a_squared = load(context, symmetry, h, square)
    root, wanted = salvo.sqrt(a_squared), linalg.sqrtm(square).astype(h.dtype)
    assert_near(root.matrix, wanted)
    assert_near(root.inverse, linalg.inv(wanted))
    assert_near(salvo.inverse_sqrt(a_squared).matrix, linalg.inv(wanted))
    assert_near(salvo.sign(a).matrix, h @ linalg.inv(wanted))
    assert_near(salvo.inverse(*load(context, "general", skewed)).matrix, linalg.inv(skewed))

    cold = salvo.inverse(a)
    guess = load(context, "general", linalg.inv(skewed))[0]
    warm = salvo.inverse(a, guess=guess)
    assert_near(cold.matrix, linalg.inv(h))
    assert_near(warm.matrix, linalg.inv(h))
    assert warm.iterations < cold.iterations
    assert_near(guess, linalg.inv(skewed))

    lowest, highest = linalg.eigvalsh(h)[[0, -1]]
    bounds, estimate = salvo.spectral_bounds(a), salvo.spectral_estimate(a, tolerance=1e-8)
    assert lowest - 0.01 < bounds.lowest <= lowest < highest <= bounds.highest < highest + 0.01
    assert (estimate.lowest, estimate.highest) == pytest.approx((lowest, highest))


def test_water(context):
    h, s = read_water(context)
    c = linalg.eigh(h.to_numpy(), s.to_numpy())[1][:, :16]
    result = salvo.density_matrix(h, s, occupied=16, eps=1e-6)
    assert result.band_energy == pytest.approx(-7.86640838279578, abs=1e-6)
    assert abs(result.matrix.to_numpy() - c @ c.T).max() < 1e-5
    assert 0 < result.error_bound < 1e-3


def test_single_precision_is_solved_in_double(context):
    a = Matrix.diagonal_of(np.float32([4, 9]), context=context)
    assert_near(salvo.sqrt(a).matrix, np.diag([2, 3]))


def test_reuse_saves_products(context):
    h, s = read_water(context)

    def products(**options):
        before = context.report()["multiplies"]
        result = salvo.density_matrix(h, s, occupied=16, eps=1e-7, **options)
        assert result.band_energy == pytest.approx(-7.86640838279578, abs=1e-7)
        return context.report()["multiplies"] - before

    warm_start, z = salvo.WarmStart(), salvo.inverse_sqrt(s, eps=1e-9).matrix
    cold = products(warm_start=warm_start)
    assert products(inverse_root=z) < 0.8 * cold
    assert products(warm_start=warm_start) < 0.8 * cold
    other = [Matrix.diagonal_of(d, context=context) for d in ([-1, 1 + 0j], [2, 2])]
    result = salvo.density_matrix(*other, occupied=1, warm_start=warm_start)
    assert_near(result.matrix, np.diag([0.5, 0]))


def test_refusals(context):
    h, s = read_water(context)
    level = Matrix.diagonal_of([-1, 0, 0, 1], 2, context=context)
    chain = Matrix.from_numpy(
        np.eye(99, k=1) + 3 * np.eye(99), 1, symmetry="symmetric", context=context
    )
    for call, error, words in [
        (lambda: salvo.density_matrix(level, occupied=2), salvo.NoGapError, "gap"),
        (lambda: salvo.density_matrix(h, s, occupied=93), salvo.OccupationError, "93"),
        (lambda: salvo.density_matrix(h, s, occupied=1.5), salvo.OccupationError, "1.5"),
        (lambda: salvo.sqrt(h), salvo.NotPositiveDefiniteError, "H.upper.text.csr"),
        (lambda: salvo.inverse(level), salvo.SingularError, "singular"),
        (lambda: salvo.sqrt(s, max_iterations=2), salvo.NotConvergedError, "2 iterations"),
        (lambda: salvo.inverse(chain, max_occupancy=0.1), salvo.FillInError, "occupancy"),
        (lambda: salvo.sign(h, epsilon=1), TypeError, "no option 'epsilon'"),
        (lambda: salvo.density_matrix(h, occupied=1, temperature=1), TypeError, "fermi_dirac"),
        (lambda: salvo.density_matrix(h, occupied=(8, 8)), TypeError, "a real number"),
        (lambda: salvo.density_matrix(h, occupied=1, warm_start=True), TypeError, "WarmStart"),
        (lambda: salvo.sign(salvo.sqrt(s, max_iterations=1e3)), TypeError, "its `matrix`"),
        (lambda: salvo.sign(np.eye(2)), TypeError, "from_numpy"),
        (lambda: salvo.density_matrix(h, np.eye(92), occupied=1), TypeError, "from_numpy"),
        (lambda: salvo.fermi_dirac(h, temperature=1), ValueError, "either"),
        (lambda: salvo.fermi_dirac(h, temperature=1, occupied=1, mu=0), ValueError, "either"),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert issubclass(salvo.SingularError, np.linalg.LinAlgError)


def test_progress(context, capsys):
    h, s = read_water(context)
    seen = []
    result = salvo.density_matrix(h, s, occupied=16, progress=seen.append)
    assert capsys.readouterr() == ("", "")
    assert {step.stage for step in seen} == {"sqrt", "trs4"}
    assert seen[-1].iteration == result.iterations
    salvo.density_matrix(h, s, occupied=16, progress=True)
    assert len(capsys.readouterr().err.splitlines()) == (len(seen) if context.rank == 0 else 0)


def test_an_exception_in_a_callback_stops_all_ranks(context):
    h, s = read_water(context)
    is_last, seen = context.rank == context.ranks - 1, []

    def stop(step):
        seen.append(step)
        if is_last and len(seen) == 3:
            raise KeyError("enough")

    with pytest.raises(KeyError if is_last else salvo.CancelledError):
        salvo.density_matrix(h, s, occupied=16, progress=stop)
    assert len(seen) == 3
    with pytest.raises(salvo.ArgumentError, match="a callback"):
        salvo.sqrt(s, progress=lambda _: s.trace())
    assert salvo.density_matrix(h, s, occupied=16).occupied == pytest.approx(16)
