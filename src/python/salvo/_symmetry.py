"""Which symmetry a result inherits."""

from typing import Literal, TypeAlias

from ._arguments import choose
from ._arrays import DType

Symmetry: TypeAlias = Literal["general", "symmetric", "antisymmetric", "hermitian", "antihermitian"]

_WITHOUT_CONJUGATION: dict[Symmetry, Symmetry] = {
    "hermitian": "symmetric",
    "antihermitian": "antisymmetric",
}


def number_of(symmetry: Symmetry) -> int:
    return choose("the symmetry", symmetry, Symmetry)


def normalized(symmetry: Symmetry, dtype: DType) -> Symmetry:
    """For a real type, each symmetry has two names."""
    return symmetry if dtype.kind == "c" else _WITHOUT_CONJUGATION.get(symmetry, symmetry)


def inherited(*operands: tuple[Symmetry, DType], factor: complex = 1) -> Symmetry:
    """The symmetry of the factor times their sum. A Hermitian kind goes first, for the solvers."""
    plain = list(_WITHOUT_CONJUGATION.values())
    for candidate in plain if factor.imag else [*_WITHOUT_CONJUGATION, *plain]:
        if all(normalized(candidate, dtype) == symmetry for symmetry, dtype in operands):
            return candidate
    return "general"
