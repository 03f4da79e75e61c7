"""How programs on three ranks end. None may hang or crash."""

import pytest

from manual import blocks_of
from models import ROOT

START = """
    from mpi4py import MPI
    world = MPI.COMM_WORLD
    old, new = (salvo.Matrix.diagonal_of([1] * 9, 3, context=salvo.Context(world)) for _ in "ab")
    assert old.context.ranks == 3
"""


@pytest.mark.parametrize(
    "ending",
    [
        "",
        "if world.rank == 0: del old; gc.collect()",
        "if world.rank == 1: old.context.close()",
        "[old, new][world.rank % 2].context.__exit__(KeyError)",
        "MPI.Finalize(); assert old.context.closed; del old; new.context.close()",
        "threading.Thread(target=lambda: [old @ old for _ in iter(int, 1)], daemon=True).start()\n"
        "    threading.excepthook = lambda _: None; time.sleep(0.1 * world.rank)",
    ],
)
def test_an_exit_with_live_matrices_writes_each_report(run, ending):
    done = run(f"{START}    {ending}", SALVO_REPORT="stdout")
    assert done.stdout.count("peak resident size") == 2


@pytest.mark.parametrize("matrix", ["old", "new"])
@pytest.mark.parametrize("leaving", ["sys.exit()", "MPI.Finalize(); sys.exit()"])
def test_a_rank_that_exits_fails_the_others_calls(run, matrix, leaving):
    done = run(f"""{START}
    if world.rank == 1:
        {leaving}
    try:
        {matrix}.trace()
    except salvo.CommunicationError as error:
        os.write(1, str(error).encode())
    """)
    assert done.stdout.count("rank 1 has closed this context, or has exited") == 2


def test_an_exception_on_one_rank_ends_the_job(run):
    script = f"""{START}
    with old.context:
        assert world.rank != 2, "the last rank's own"
        old @ old
    """
    done = run(script, status=1)
    assert "the last rank's own" in done.stderr
    assert "rank 2 has closed this context" in done.stderr


def test_mpi4py_can_still_abort(run):
    script = f"""{START}
    with old.context:
        if world.rank == 2:
            sys.exit(5)
        world.barrier()
    """
    run(script, status=5, flags=["-m", "mpi4py"])


def test_a_signal_on_one_rank_stops_the_call_on_all(run):
    run("""
    from mpi4py import MPI
    context = salvo.Context(MPI.COMM_WORLD)
    a = salvo.Matrix.diagonal_of(np.geomspace(1e-6, 1, 300), 3, context=context)
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def interrupt(step):
        if context.rank == 1 and step.iteration == 2:
            signal.raise_signal(signal.SIGINT)

    try:
        salvo.sqrt(a, progress=interrupt)
        sys.exit("it has finished")
    except KeyboardInterrupt if context.rank == 1 else salvo.CancelledError:
        assert salvo.sqrt(a).residual < 1e-9
    """)


def test_a_thread_that_mpi_forbids_is_refused(run):
    run("""
    import mpi4py
    mpi4py.rc.thread_level = "funneled"
    from concurrent.futures import ThreadPoolExecutor
    from mpi4py import MPI
    a = salvo.Matrix.identity(block_sizes=[2, 3], context=salvo.Context(MPI.COMM_WORLD))
    with ThreadPoolExecutor() as pool:
        assert "only the main thread" in str(pool.submit(a.trace).exception())
    assert a.trace() == 5
    """)


def test_the_manual_s_program(run, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (script,) = blocks_of("python")
    assert run(script, prelude="", flags=["-m", "mpi4py"]).stdout == "-7.866408 on 3 ranks\n"
