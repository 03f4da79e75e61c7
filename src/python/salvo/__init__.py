"""Distributed block-sparse matrices, their products and density matrices, on CPUs and GPUs.

>>> h = salvo.Matrix.from_scipy(h_sparse, block_sizes=[13, 5, 5] * molecules)
>>> s = salvo.Matrix.from_scipy(s_sparse, block_sizes=[13, 5, 5] * molecules)
>>> p = salvo.density_matrix(h, s, occupied=4 * molecules, eps=1e-6).matrix
>>> (p @ s).trace(), p.to_scipy()

docs/python.md in salvo's repository is the manual.
"""

from . import _core
from ._context import Context, default_context, report
from ._errors import (
    ArgumentError,
    CancelledError,
    CommunicationError,
    DeviceError,
    FileError,
    FillInError,
    LostError,
    NoGapError,
    NotConvergedError,
    NotPositiveDefiniteError,
    OccupationError,
    OutOfMemoryError,
    SalvoError,
    SalvoWarning,
    SingularError,
    SolverError,
    TooLargeError,
    UnavailableError,
)
from ._files import read, write
from ._matrix import Matrix
from ._operations import localize, multiply, populations, vdot
from ._solvers import (
    DensityResult,
    MatrixResult,
    Progress,
    Result,
    RootResult,
    SolverOptions,
    WarmStart,
    density_matrix,
    fermi_dirac,
    inverse,
    inverse_sqrt,
    sign,
    spectral_bounds,
    spectral_estimate,
    sqrt,
)
from ._symmetry import Symmetry

__version__: str = _core.version()

#: The optional parts that were built in, such as "mpi" and "cuda".
features: tuple[str, ...] = tuple(_core.features().split())

__all__ = [
    "ArgumentError",
    "CancelledError",
    "CommunicationError",
    "Context",
    "DensityResult",
    "DeviceError",
    "FileError",
    "FillInError",
    "LostError",
    "Matrix",
    "MatrixResult",
    "NoGapError",
    "NotConvergedError",
    "NotPositiveDefiniteError",
    "OccupationError",
    "OutOfMemoryError",
    "Progress",
    "Result",
    "RootResult",
    "SalvoError",
    "SalvoWarning",
    "SingularError",
    "SolverError",
    "SolverOptions",
    "Symmetry",
    "TooLargeError",
    "UnavailableError",
    "WarmStart",
    "default_context",
    "density_matrix",
    "features",
    "fermi_dirac",
    "inverse",
    "inverse_sqrt",
    "localize",
    "multiply",
    "populations",
    "read",
    "report",
    "sign",
    "spectral_bounds",
    "spectral_estimate",
    "sqrt",
    "vdot",
    "write",
]
