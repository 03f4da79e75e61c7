"""An exception for each of salvo's statuses. The binding uses BY_STATUS and warn()."""

import sys
import warnings
from types import FrameType

from numpy.linalg import LinAlgError


class SalvoError(Exception):
    """The base of all that salvo itself refuses. Its text is salvo's message."""

    def __init_subclass__(cls) -> None:
        # A traceback then shows the name by which to catch it.
        if cls.__module__ == __name__:
            cls.__module__ = "salvo"


class ArgumentError(SalvoError, ValueError):
    """A bad argument or setting, or ranks that disagree on one."""


class FileError(SalvoError, OSError):
    """A file cannot be opened, read or written, or its content is wrong."""


class OutOfMemoryError(SalvoError, MemoryError):
    """The system or a limit has refused memory."""


class UnavailableError(SalvoError):
    """Something is not in this build, or not on this machine."""


class TooLargeError(SalvoError, OverflowError):
    """A size is beyond one of salvo's limits."""


class CommunicationError(SalvoError):
    """MPI has failed, or a rank has left."""


class LostError(SalvoError):
    """An earlier failure has destroyed this matrix's content."""


class DeviceError(SalvoError):
    """The GPU has failed. The rank goes on with the CPU."""


class CancelledError(SalvoError):
    """The call was interrupted on another rank."""


class SolverError(SalvoError, LinAlgError):
    """The base of the reasons for which a solver refuses a problem."""


class NotConvergedError(SolverError):
    """The solver has run out of iterations, or has diverged."""


class NotPositiveDefiniteError(SolverError):
    """The matrix, such as an overlap matrix, is not positive definite."""


class SingularError(SolverError):
    """The matrix has no inverse."""


class NoGapError(SolverError):
    """Eigenvalues lie where the spectrum is to be split. A metal needs a temperature."""


class OccupationError(SolverError):
    """That number of states cannot be occupied."""


class FillInError(SolverError):
    """A product has passed `max_occupancy`."""


class SalvoWarning(UserWarning):
    """One of salvo's warnings."""


# By the values of salvo_status.
BY_STATUS: dict[int, type[SalvoError]] = {
    1: ArgumentError,
    2: FileError,
    3: OutOfMemoryError,
    4: FileError,
    5: UnavailableError,
    6: TooLargeError,
    7: CommunicationError,
    8: LostError,
    9: DeviceError,
    10: NotConvergedError,
    11: NotPositiveDefiniteError,
    12: SingularError,
    13: NoGapError,
    14: OccupationError,
    15: CancelledError,
    16: FillInError,
}


def status_of(error: BaseException) -> int:
    """What the other ranks are to raise, when this one has raised `error`."""
    kind = (
        OutOfMemoryError
        if isinstance(error, MemoryError)
        else ArgumentError
        if isinstance(error, Exception)
        else CancelledError
    )
    return next(status for status, known in BY_STATUS.items() if known is kind)


def warn(message: bytes) -> None:
    """Blames the first caller outside the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message.decode(errors="replace"), SalvoWarning, stacklevel=level)
