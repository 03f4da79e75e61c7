"""Contexts: the ranks, the settings, the memory pools and the report."""

from __future__ import annotations

import io
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

import numpy as np

from . import _core
from ._arguments import Path, choose, encode_path, real, whole
from ._arrays import Array
from ._errors import ArgumentError, SalvoError, UnavailableError, status_of
from ._report import combine

if TYPE_CHECKING:
    from mpi4py.MPI import Comm

Backend: TypeAlias = Literal["auto", "cpu", "cuda", "opencl"]
Kernels: TypeAlias = Literal["auto", "portable", "avx2", "avx512", "libxsmm", "blas"]
Allocator: TypeAlias = Literal["pool", "async", "direct"]
Switch: TypeAlias = Literal["auto", "on", "off"]
Mixing: TypeAlias = Literal["auto", "off"]
_Listener: TypeAlias = Callable[[Any], object]

_OFF = choose("", "off", Switch)


def _fortran_handle(comm: Comm) -> int:
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Intracomm):
        raise TypeError(f"comm must be one of mpi4py's intracommunicators, not {comm!r}")
    ours, theirs = _core.mpi_library_version(), mpi.Get_library_version().rstrip("\0")
    if not ours:
        raise UnavailableError("salvo was built without MPI; install it again where MPI is found")
    if ours != theirs:
        raise UnavailableError(
            f"salvo uses {ours.splitlines()[0]!r}, but mpi4py uses {theirs.splitlines()[0]!r}; "
            "install both with one MPI"
        )
    if not mpi.Is_initialized() or mpi.Is_finalized():
        raise ArgumentError("a communicator needs MPI to be initialised, and not yet finalised")
    return int(comm.py2f())


class Context:
    """Owns matrices, and the memory and the GPU that they use. One process needs none of its own.

    With an mpi4py communicator, its matrices are spread over the ranks. All of them must then make
    the same calls in the same order, beginning with this one.

    `grid` is the rows and columns of ranks, by default the squarest. The other options are those of
    docs/settings.md, whose environment variables override them. Limits are in bytes, and 0 stands
    for the default.
    """

    def __init__(
        self,
        comm: Comm | None = None,
        *,
        grid: tuple[int, int] = (0, 0),
        backend: Backend = "auto",
        kernels: Kernels = "auto",
        mixed_precision: Mixing = "auto",
        device: int | None = None,
        device_allocator: Allocator = "pool",
        gpu_aware_mpi: Switch = "auto",
        resize_factor: float = 0,
        host_limit: float = 0,
        pinned_limit: float = 0,
        device_limit: float = 0,
        kernel_cache: Path | None = None,
        report: Path | None = None,
    ) -> None:
        self._handle = _core.create_context(
            communicator=None if comm is None else _fortran_handle(comm),
            grid=grid,
            backend=choose("backend", backend, Backend),
            kernels=choose("kernels", kernels, Kernels),
            device_allocator=choose("device_allocator", device_allocator, Allocator),
            gpu_aware_mpi=choose("gpu_aware_mpi", gpu_aware_mpi, Switch),
            mixed_precision=choose("mixed_precision", mixed_precision, Mixing) and _OFF,
            device=None if device is None else whole("device", device),
            resize_factor=real("resize_factor", resize_factor),
            host_limit=whole("host_limit", host_limit),
            pinned_limit=whole("pinned_limit", pinned_limit),
            device_limit=whole("device_limit", device_limit),
            report=None if report is None else encode_path(report),
            kernel_cache=None if kernel_cache is None else encode_path(kernel_cache),
        )
        self._rank, self._ranks = (0, 1) if comm is None else (comm.rank, comm.size)

    @property
    def rank(self) -> int:
        return self._rank

    @property
    def ranks(self) -> int:
        return self._ranks

    @property
    def backend(self) -> str:
        """Where this rank multiplies: "cpu", "cuda" or "opencl"."""
        return str(self._handle.statistics()["backend"])

    @property
    def closed(self) -> bool:
        return not self._handle.is_open

    def report(self) -> dict[str, Any]:
        """The counters, timers and memory so far, over all ranks. docs/python.md has the keys."""
        ours = pickle.dumps(self._handle.statistics())
        stream = io.BytesIO(self._concatenate(np.frombuffer(ours, np.uint8)).tobytes())
        return combine([pickle.load(stream) for _ in range(self.ranks)])

    def write_report(self, destination: Path = "stdout") -> None:
        """Writes the report as text, to "stdout", "stderr" or a file."""
        sys.stdout.flush()
        self._handle.write_report(encode_path(destination))

    def trim(self) -> None:
        """Returns the memory that no matrix uses to the system. The ranks need not all call it."""
        self._handle.trim()

    def close(self) -> None:
        """Frees the context and its matrices, and writes the report if one was asked for."""
        self._handle.close(True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # An exception may be this rank's alone, and the others then may never come.
        self._handle.close(kind is None)

    def __repr__(self) -> str:
        state = "closed" if self.closed else f"rank {self.rank} of {self.ranks}"
        return f"<salvo.Context, {state}>"

    def _even_share(self, length: int) -> tuple[int, int]:
        """This rank's part of range(length)."""
        return length * self.rank // self.ranks, length * (self.rank + 1) // self.ranks

    def _concatenate(self, ours: Array) -> Array:
        """All ranks' one-dimensional arrays as one."""
        if self.ranks == 1:
            return ours
        bounds = np.zeros(self.ranks + 1, np.int64)
        bounds[self.rank + 1] = ours.size
        self._handle.share(bounds, np.arange(1, self.ranks + 2) * bounds.itemsize)
        np.cumsum(bounds, out=bounds)
        with self._together():
            joined = np.empty(bounds[-1], ours.dtype)
        joined[bounds[self.rank] : bounds[self.rank + 1]] = ours
        self._handle.share(joined, bounds * joined.itemsize)
        return joined

    def _listener(self, progress: bool | _Listener, printer: _Listener) -> _Listener | None:
        """Who hears of a call's progress. True stands for the printer, on one rank."""
        if callable(progress):
            return progress
        return printer if progress and self.rank == 0 else None

    def _check_same(self, array: Any) -> None:
        """Refuses a vector, or a dense or sparse matrix, that clearly differs between the ranks.

        Each rank uses only a part of it, so the result would be a mixture. Random projections show
        that at the cost of one pass, and allow for the ranks' own rounding.
        """
        if self.ranks == 1:
            return
        table = array.reshape(-1, 1) if array.ndim == 1 else array
        is_single = table.dtype in (np.float32, np.complex64)
        draw = np.random.default_rng(0).standard_normal
        left, right = (draw((n, 2), np.float32 if is_single else np.float64) for n in table.shape)
        with np.errstate(all="ignore"):
            ours = (left.T @ (table @ right)).astype(complex).ravel()
            probes = self._concatenate(ours).reshape(self.ranks, -1)
            differences = abs(probes - probes[0]).max(axis=1)
            differs = differences > (1e-3 if is_single else 1e-6) * abs(probes).max()
        if differs.any():
            raise ArgumentError(
                f"every rank must pass the same array, but those of ranks 0 and {differs.argmax()} "
                "differ; broadcast it, or give each rank's own rows to from_scipy()"
            )

    @contextmanager
    def _together(self) -> Iterator[None]:
        """Makes an exception on any rank one on all. The body must make no collective call."""
        if self.ranks == 1:
            yield
            return
        try:
            yield
        except BaseException as error:
            with suppress(SalvoError):
                cause = f"on rank {self.rank}: {type(error).__name__}: {error}"
                self._handle.agree(status_of(error), ascii(cause)[1:-1])
            raise
        self._handle.agree(0, "")


_default: Context | None = None
_default_lock = threading.RLock()


def default_context() -> Context:
    """The context of the matrices that name none: this process alone, on a GPU if there is one."""
    global _default
    with _default_lock:
        if _default is None or _default.closed:
            _default = Context()
        return _default


def report() -> dict[str, Any]:
    """The default context's report."""
    return default_context().report()
