"""With --distributed, every rank of MPI_COMM_WORLD runs every test, on the same examples."""

import os
import tempfile

import pytest
from hypothesis import HealthCheck, Phase, settings

import salvo

os.environ["MPLBACKEND"] = "agg"


def pytest_addoption(parser):
    parser.addoption("--distributed", action="store_true")


def pytest_configure(config):
    # A rank that shrank a failure by itself would leave the others behind.
    phases = [Phase.explicit, Phase.generate] if config.option.distributed else list(Phase)
    settings.register_profile(
        "seeded",
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=int(os.environ.get("HYPOTHESIS_EXAMPLES", "100")),
        phases=phases,
        suppress_health_check=list(HealthCheck),
    )
    settings.load_profile("seeded")


@pytest.fixture(scope="session")
def comm(request):
    if not request.config.option.distributed:
        return None
    from mpi4py import MPI

    assert MPI.COMM_WORLD.size > 1
    return MPI.COMM_WORLD


@pytest.fixture(scope="session")
def context(comm):
    with salvo.Context(comm) as context:
        yield context


@pytest.fixture
def ranks(comm):
    if comm is None:
        pytest.skip("it needs several ranks")
    return comm


@pytest.fixture
def folder(comm):
    """The same on all ranks."""
    with tempfile.TemporaryDirectory() as name:
        yield comm.bcast(name) if comm else name
        if comm:
            comm.barrier()
