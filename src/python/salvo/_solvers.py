"""The solvers. docs/solvers.md says what they prove and what they refuse."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple, SupportsFloat, TypeAlias, TypedDict, TypeVar, Unpack

import numpy as np

from . import _core
from ._arguments import choose, real, whole
from ._arrays import DType
from ._errors import ArgumentError
from ._matrix import Matrix
from ._operations import common_dtype, handle_of, require_matrix
from ._symmetry import Symmetry, inherited

Method: TypeAlias = Literal["trs4", "tc2", "sign"]


class Progress(NamedTuple):
    """One iteration of a solver."""

    stage: str  #: "lanczos", "sqrt", "inverse", "sign", "trs4", "tc2" or "fermi"
    iteration: int
    residual: float
    occupancy: float
    seconds: float  #: since the previous one

    def __str__(self) -> str:
        return (
            f"{self.stage:<8}{self.iteration:4}  residual {self.residual:8.2e}  "
            f"occupancy {self.occupancy:6.1%}  {self.seconds:.3f} s"
        )


class SolverOptions(TypedDict, total=False):
    """The keywords that every solver takes, besides the filter `eps`.

    tolerance: for the residual. By default, a solver iterates while that helps.
    max_iterations: of each stage; by default 200, and 1000 for the spectrum.
    max_occupancy: raises FillInError after a product that has filled in further.
    progress: True prints each iteration. A function gets its Progress, and stops the solver by
        raising an exception.
    """

    tolerance: float
    max_iterations: int
    max_occupancy: float
    progress: bool | Callable[[Progress], object]


@dataclass(frozen=True)
class Result:
    """What every solver tells. docs/solvers.md defines each solver's residual and bound."""

    iterations: int  #: of the last stage
    residual: float
    error_bound: float
    eps: float  #: the filter that was used in the end, which may be finer than the one given
    lowest: float  #: the ends of the spectrum, as the last stage estimated them
    highest: float


@dataclass(frozen=True)
class MatrixResult(Result):
    matrix: Matrix


@dataclass(frozen=True)
class RootResult(MatrixResult):
    inverse: Matrix  #: of `matrix`


@dataclass(frozen=True)
class DensityResult(MatrixResult):
    chemical_potential: float  #: without a temperature, an energy in the gap
    occupied: float  #: Tr(P S)
    band_energy: float  #: Tr(P H)
    entropy: float  #: the free energy is band_energy - temperature * entropy
    basis_error: float  #: an estimate of the 2-norm of Z S Z - I, for the inverse root Z
    energy_weighted: Matrix | None  #: W, if it was asked for


class WarmStart:
    """What one density matrix teaches the next, as in dynamics. Pass the same one to each call."""

    def __init__(self) -> None:
        self._numbers = _core.WarmStart()
        self._inverse_factor: Matrix | None = None

    def _factor_for(self, s: Matrix) -> _core.Matrix:
        """A factor of another kind of matrix is of no use, and a new one takes its place."""
        z = self._inverse_factor
        if (
            z is None
            or (z.context, z.dtype) != (s.context, s.dtype)
            or not z._blocks.matches(s._blocks)
        ):
            z = self._inverse_factor = s._blank(s.dtype, name="the warm start's inverse factor")
        return z._handle


def _print(progress: Progress) -> None:
    print(progress, file=sys.stderr, flush=True)


def _check_names(given: SolverOptions) -> None:
    for unknown in given.keys() - SolverOptions.__optional_keys__:
        hint = "; fermi_dirac() has" if unknown in ("temperature", "mu") else ""
        raise TypeError(f"the solver has no option {unknown!r}{hint}")


def _options(a: Matrix, eps: float, given: SolverOptions) -> _core.SolverOptions:
    _check_names(given)
    listener = a.context._listener(given.get("progress", False), _print)
    return _core.SolverOptions(
        real("eps", eps),
        real("tolerance", given.get("tolerance", 0)),
        whole("max_iterations", given.get("max_iterations", 0)),
        real("max_occupancy", given.get("max_occupancy", 0)),
        None if listener is None else lambda *figures: listener(Progress(*figures)),
    )


def _solver_dtype(a: Matrix, *optional: Matrix | None) -> DType:
    return np.promote_types(common_dtype(a, optional=optional), np.float64)


def _in_double(a: Matrix) -> Matrix:
    return require_matrix(a)._as(_solver_dtype(a))


_R = TypeVar("_R", bound=Result)


def _result(kind: type[_R], figures: dict[str, Any], **matrices: Matrix | None) -> _R:
    found: dict[str, Any] = figures | matrices
    return kind(**{field.name: found[field.name] for field in fields(kind)})


def spectral_bounds(a: Matrix, **options: Unpack[SolverOptions]) -> Result:
    """`lowest` and `highest` enclose a Hermitian matrix's spectrum.

    They lie within `tolerance` times its width of its ends, by default 1e-3.
    """
    a = _in_double(a)
    return _result(Result, _core.spectrum(a._handle, True, _options(a, 0, options)))


def spectral_estimate(a: Matrix, **options: Unpack[SolverOptions]) -> Result:
    """Quick estimates of the spectrum's ends, from inside. `tolerance` is in the matrix's units."""
    a = _in_double(a)
    return _result(Result, _core.spectrum(a._handle, False, _options(a, 0, options)))


def sqrt(a: Matrix, *, eps: float = 0, **options: Unpack[SolverOptions]) -> RootResult:
    """A^(1/2) of a positive definite matrix in `matrix`, and A^(-1/2) in `inverse`."""
    a = _in_double(a)
    root, z = a._blank(a.dtype, "hermitian"), a._blank(a.dtype, "hermitian")
    figures = _core.sqrt(a._handle, root._handle, z._handle, _options(a, eps, options))
    return _result(RootResult, figures, matrix=root, inverse=z)


def inverse_sqrt(a: Matrix, *, eps: float = 0, **options: Unpack[SolverOptions]) -> MatrixResult:
    """A^(-1/2) of a positive definite matrix."""
    a = _in_double(a)
    z = a._blank(a.dtype, "hermitian")
    figures = _core.sqrt(a._handle, None, z._handle, _options(a, eps, options))
    return _result(MatrixResult, figures, matrix=z)


def inverse(
    a: Matrix, *, eps: float = 0, guess: Matrix | None = None, **options: Unpack[SolverOptions]
) -> MatrixResult:
    """The inverse of any regular matrix; fastest for a positive definite one stored as Hermitian.

    `guess` is an approximate inverse to start from.
    """
    dtype = _solver_dtype(a, guess)
    a = a._as(dtype)
    is_hermitian = inherited((a.symmetry, a.dtype)) == "hermitian"
    symmetry: Symmetry = "hermitian" if is_hermitian else "general"
    x = a._blank(dtype, symmetry)
    if guess is not None:
        start = guess._as(dtype).symmetrized() if is_hermitian else guess._as(dtype)
        start._copied_to(x)
    figures = _core.inverse(a._handle, x._handle, guess is not None, _options(a, eps, options))
    return _result(MatrixResult, figures, matrix=x)


def sign(a: Matrix, *, eps: float = 0, **options: Unpack[SolverOptions]) -> MatrixResult:
    """The sign of a Hermitian matrix."""
    a = _in_double(a)
    x = a._blank(a.dtype, "hermitian")
    figures = _core.sign(a._handle, x._handle, _options(a, eps, options))
    return _result(MatrixResult, figures, matrix=x)


def density_matrix(
    h: Matrix,
    s: Matrix | None = None,
    *,
    occupied: SupportsFloat,
    eps: float = 0,
    method: Method = "trs4",
    inverse_root: Matrix | None = None,
    warm_start: WarmStart | None = None,
    energy_weighted: bool = False,
    any_gap: bool = False,
    **options: Unpack[SolverOptions],
) -> DensityResult:
    """P = C C^H over the lowest solutions of H c = e S c, without a spin factor.

    s: the overlap matrix. Without one, the basis is orthonormal.
    occupied: the number of those solutions, which is Tr(P S). They must end at a gap.
    eps: the filter, for matrices that are scaled to a size of about 1.
    inverse_root: S^(-1/2) from inverse_sqrt(), to reuse it across the steps of an SCF loop.
    energy_weighted: also computes W, the sum of e c c^H, which the Pulay forces need.
    any_gap: accepts even the gap that a metal's finite size leaves, though the matrix fills in.
    """
    _check_names(options)
    return fermi_dirac(
        h,
        s,
        temperature=0,
        occupied=occupied,
        eps=eps,
        method=method,
        inverse_root=inverse_root,
        warm_start=warm_start,
        energy_weighted=energy_weighted,
        any_gap=any_gap,
        **options,
    )


def fermi_dirac(
    h: Matrix,
    s: Matrix | None = None,
    *,
    temperature: float,
    occupied: SupportsFloat | None = None,
    mu: SupportsFloat | None = None,
    eps: float = 0,
    method: Method = "trs4",
    inverse_root: Matrix | None = None,
    warm_start: WarmStart | None = None,
    energy_weighted: bool = False,
    any_gap: bool = False,
    **options: Unpack[SolverOptions],
) -> DensityResult:
    """The density matrix with Fermi-Dirac occupations, for metals too.

    `temperature` is kT, in the units of H. Give either `occupied`, which is Tr(P S) and may be a
    fraction, or the chemical potential `mu`. The rest is as for density_matrix().
    """
    value = mu if occupied is None else occupied
    if value is None or (occupied is not None and mu is not None):
        raise ArgumentError("give either `occupied` or `mu`")
    if not isinstance(warm_start, WarmStart | None):
        raise TypeError(f"warm_start must be a salvo.WarmStart(), not {warm_start!r}")
    dtype = _solver_dtype(h, s, inverse_root)
    h = h._as(dtype)
    s, z = (None if matrix is None else matrix._as(dtype) for matrix in (s, inverse_root))
    p = h._blank(dtype, "hermitian", name="P")
    w = h._blank(dtype, "hermitian", name="W") if energy_weighted else None
    figures = _core.fermi_dirac(
        h=h._handle,
        s=handle_of(s),
        inverse_root=handle_of(z),
        temperature=real("temperature", temperature),
        is_mu=occupied is None,
        value=real("mu" if occupied is None else "occupied", value),
        p=p._handle,
        w=handle_of(w),
        method=choose("method", method, Method),
        any_gap=bool(any_gap),
        warm_start=warm_start._numbers if warm_start else None,
        inverse_factor=warm_start._factor_for(s) if warm_start and s else None,
        options=_options(h, eps, options),
    )
    return _result(DensityResult, figures, matrix=p, energy_weighted=w)
