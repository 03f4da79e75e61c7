import gc
import json
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import salvo
from models import assert_equal, random_values
from salvo import Matrix


def test_the_default_context_is_this_process_alone():
    matrix = Matrix.identity(block_sizes=[3])
    assert matrix.context is salvo.default_context()
    assert (matrix.context.rank, matrix.context.ranks) == (0, 1)
    assert salvo.report()["backend"] == matrix.context.backend
    matrix.context.close()
    assert Matrix.identity(block_sizes=[3]).trace() == 3


def test_the_report(comm, folder):
    path = Path(folder, "report.txt")
    with salvo.Context(comm, backend="cpu", kernels="portable", report=path) as context:
        a = Matrix.from_numpy(np.ones((39, 39)), 13, context=context)
        a @ a
        report = context.report()
        context.write_report(Path(folder, "now.txt"))
    assert report["ranks"] == (comm.size if comm else 1)
    assert (report["multiplies"], report["flop"], report["products"]) == (1, 2 * 39**3, 27)
    assert report["flop_max_rank"] == report["flop"] / report["ranks"]
    assert report["flop_by_provider"]["portable"] == report["flop"]
    assert report["products_by_shape"] == {"13x13x13": 27}
    assert json.loads(json.dumps(report)) == report
    assert report["timers"]["salvo_multiply"]["calls"] == 1
    assert report["memory"]["host"]["peak_used"] >= 2 * 8 * 39**2 / report["ranks"]
    assert (report["bytes_sent"] > 0) == (report["ranks"] > 1)
    if context.rank == 0:
        assert "salvo_multiply" in path.read_text()
        assert "salvo_multiply" in Path(folder, "now.txt").read_text()


def test_settings_that_are_refused(comm):
    with pytest.raises(salvo.ArgumentError, match="resize"):
        salvo.Context(comm, resize_factor=0.5)
    with pytest.raises(salvo.ArgumentError, match="do not fill a grid"):
        salvo.Context(comm, grid=(5, 7))
    with pytest.raises(salvo.UnavailableError):
        salvo.Context(comm, backend="cuda", device=99)
    with pytest.raises(TypeError, match="mpi4py"):
        salvo.Context("cpu")
    with (
        salvo.Context(comm, host_limit=2**20) as context,
        pytest.raises(MemoryError, match="SALVO_HOST_LIMIT"),
    ):
        Matrix.from_numpy(np.ones((800, 800)), context=context)


def test_repr(comm):
    with salvo.Context(comm) as context:
        matrix = Matrix.identity(block_sizes=[13, 5], name="S", context=context)
        start = "<salvo.Matrix 'S': 18 x 18 float64, symmetric, in 2 x 2 blocks; "
        if context.ranks == 1:
            assert repr(matrix) == start + "2 stored with 194 elements>"
        elif context.rank == 1:
            assert repr(matrix).endswith(f"on rank 1 of {context.ranks}>")
    assert repr(matrix) == start + "its context is closed>"
    assert repr(context) == "<salvo.Context, closed>"


def test_a_closed_context_refuses_every_call(comm, context):
    with salvo.Context(comm) as other:
        stale = Matrix.identity(block_sizes=[2], context=other)
    live = Matrix.identity(block_sizes=[2], context=context)
    other.close()
    for call in stale.trace, stale.to_scipy, stale.copy, stale.spy, other.report, other.trim:
        with pytest.raises(salvo.ArgumentError, match="closed"):
            call()
    for call in lambda: live @ stale, lambda: live + stale, lambda: salvo.vdot(live, stale):
        with pytest.raises(salvo.ArgumentError, match="different contexts"):
            call()


def test_each_rank_collects_in_its_own_order(comm):
    """A matrix keeps its context, and all its memory comes back."""
    rank = comm.rank if comm else 0
    contexts = [salvo.Context(comm) for _ in range(3)]
    kept = Matrix.identity(block_sizes=[3, 4], context=contexts[0])
    used = kept.context.report()["memory"]["host"]["used"]
    objects = [
        Matrix.identity(block_sizes=[1 + i, 2, 3], context=contexts[i % 3]) for i in range(30)
    ]
    objects += contexts
    del contexts
    random.Random(rank).shuffle(objects)
    while objects:
        cycle = [objects.pop()]
        cycle.append(cycle)
        del cycle
        if len(objects) % 3 == rank % 3:
            gc.collect(0)
        assert kept.trace() == 7
    gc.collect()
    assert kept.context.report()["memory"]["host"]["used"] == used


def test_matrices_that_are_collected_during_a_call(context):
    s = Matrix.diagonal_of([1, 2, 3, 40], 1, context=context)
    salvo.sqrt(s)
    used = context.report()["memory"]["host"]["used"]
    doomed = [s.copy() for _ in range(5)]
    salvo.sqrt(s, progress=lambda _: doomed.clear())
    assert not doomed
    assert context.report()["memory"]["host"]["used"] == used


def test_threads_share_a_context():
    def work(seed):
        array = random_values(np.random.default_rng(seed), (60, 60), float)
        for _ in range(30):
            a = Matrix.from_numpy(array, 5)
            assert_equal(a @ a + a, array @ array + array)
            assert repr(a).startswith("<salvo.Matrix: 60 x 60")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(8)))


def test_parts_of_a_communicator(ranks):
    part = ranks.Split(ranks.rank % 2)
    with salvo.Context(part) as context:
        assert (context.rank, context.ranks) == (part.rank, part.size)
        part.Free()
        size = 5 + ranks.rank % 2
        ones = Matrix.from_numpy(np.ones((size, size)), 2, context=context)
        assert (ones @ ones).to_scipy().sum() == size**3


def test_ranks_that_make_different_calls_are_told(context, ranks):
    a = Matrix.identity(block_sizes=[2, 2], context=context)
    calls = [a.trace, a.to_scipy, a.to_numpy, a.copy, context.report]
    for ours in calls:
        for theirs in calls[calls.index(ours) + 1 :]:
            with pytest.raises(salvo.ArgumentError, match="disagree on which call"):
                (ours if ranks.rank == 0 else theirs)()
    assert a.trace() == 4


def test_a_rank_that_closes_early_fails_the_others_calls(ranks):
    context = salvo.Context(ranks)
    a = Matrix.identity(block_sizes=[2, 2], context=context)
    if ranks.rank == 1:
        context.close()
    for _ in range(2):
        with pytest.raises(salvo.SalvoError, match="closed"):
            a.trace()
    context.close()
