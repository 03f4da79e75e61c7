"""Signals, exits and forks."""

import pytest

# The product takes seconds. The tests count its flops, and so do not depend on how many.
BUSY = """
    context = salvo.Context(backend="cpu", kernels="portable")
    a = salvo.Matrix.from_numpy(np.ones((4000, 4000)) + np.eye(4000), 20, context=context)
    whole = 2 * 4000**3

    def wait_until_busy():
        while "stored" in repr(a):
            time.sleep(0.001)
        time.sleep(0.3)
"""


@pytest.mark.parametrize(
    "call",
    ["a @ a", "salvo.multiply(a, a, out=out)", "salvo.inverse(a)", "salvo.write('a.mtx', a)"],
)
def test_ctrl_c_stops_a_call_that_has_released_the_gil(run, call):
    run(f"""{BUSY}
    signal.signal(signal.SIGINT, signal.default_int_handler)
    out = salvo.Matrix.identity(block_sizes=a.block_sizes, context=context)

    def interrupt():
        wait_until_busy()
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt).start()
    try:
        {call}
        sys.exit("it has finished")
    except KeyboardInterrupt:
        pass
    assert context.report()["flop"] < whole / 2
    assert os.listdir() == ["script.py"]
    assert (a.trace(), out.trace(), (out @ out).trace()) == (8000, 4000, 4000)
    """)


def test_a_signal_that_raises_nothing_stops_nothing(run):
    run("""
    a = salvo.Matrix.from_numpy(np.ones((1500, 1500)), 10)
    signals, shares = [], []
    signal.signal(signal.SIGALRM, lambda *_: signals.append(repr(a)))
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    while len(shares) < 3:
        assert salvo.multiply(a, a, progress=shares.append).trace() == 1500**2
    signal.setitimer(signal.ITIMER_REAL, 0)
    assert any("stored" not in seen for seen in signals)
    assert all(0 <= share <= 1 for share in shares)
    """)


def test_ctrl_c_stops_the_wait_for_another_thread(run):
    run(f"""{BUSY}
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    threading.Thread(target=lambda: a @ a, daemon=True).start()
    wait_until_busy()
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        a.trace()
        sys.exit("it has waited")
    except KeyboardInterrupt:
        assert "stored" not in repr(a)
    """)


@pytest.mark.parametrize(
    ("ending", "status"), [("", 0), ("sys.exit(3)", 3), ("raise KeyError(matrices)", 1)]
)
def test_an_exit_with_live_matrices_writes_each_report(run, ending, status):
    done = run(
        f"""
        import ctypes
        matrices = [salvo.Matrix.diagonal_of([2], context=c) for c in (None, salvo.Context())]
        matrices.append(matrices)
        leaked = salvo.Matrix.identity(block_sizes=[2], context=salvo.Context())
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(leaked))
        {ending}
        """,
        status=status,
        SALVO_REPORT="stdout",
    )
    assert done.stdout.count("peak resident size") == 3


def test_a_handler_at_exit_can_still_use_matrices_and_threads(run):
    script = """
    import atexit, queue, threading
    jobs = queue.Queue()
    worker = threading.Thread(target=lambda: print((jobs.get() @ a).trace()), daemon=True)
    worker.start()
    atexit.register(lambda: (jobs.put(a + a), worker.join()))
    import salvo
    a = salvo.Matrix.identity(block_sizes=[2])
    """
    assert run(script, prelude="").stdout == "4.0\n"


def test_an_exit_leaves_blocked_threads_behind(run):
    """The last two wake up while Python is finalising."""
    run("""
    def linger(_):
        while True:
            time.sleep(0.001)

    class Writer:
        def __del__(self, close=os.close, sleep=time.sleep):
            close(self.end)
            sleep(0.2)

    sys.writer = Writer()
    pipe, sys.writer.end = os.pipe()
    s, t, u = (salvo.Matrix.diagonal_of([1, 9], context=salvo.Context()) for _ in range(3))
    for call in [
        lambda: salvo.sqrt(s, progress=lambda _: threading.Event().wait()),
        lambda: salvo.sqrt(t, progress=linger),
        lambda: salvo.read(f"/dev/fd/{pipe}", context=u.context),
    ]:
        threading.Thread(target=call, daemon=True).start()
    time.sleep(0.3)
    """)


def test_ctrl_c_goes_before_the_failure_that_it_causes(run):
    run("""
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    pipe, _ = os.pipe()
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    try:
        salvo.read(f"/dev/fd/{pipe}")
    except KeyboardInterrupt:
        sys.exit(0)
    sys.exit("it has read")
    """)


def test_an_exit_with_threads_at_work(run):
    done = run(
        f"""{BUSY}
    def forever(call):
        while True:
            call()

    small = salvo.Matrix.identity(block_sizes=[2])
    calls = [lambda: a @ a, a.trace, salvo.Context, lambda: salvo.sqrt(small, progress=repr)]
    for call in calls:
        threading.Thread(target=forever, args=[call], daemon=True).start()
    wait_until_busy()
    print("done")
    """
    )
    assert done.stdout == "done\n"


@pytest.mark.parametrize("is_busy", [False, True])
def test_a_child_multiplies_after_its_parent_has_used_threads(run, is_busy):
    run(
        f"""{BUSY}
    import multiprocessing

    def square(size):
        ones = salvo.Matrix.from_numpy(np.ones((size, size)), 5)
        return (ones @ ones).trace(), context.closed

    assert square(500) == (500**2, False)
    if {is_busy}:
        threading.Thread(target=lambda: a @ a, daemon=True).start()
        wait_until_busy()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(square, [400, 600]) == [(400**2, {is_busy}), (600**2, {is_busy})]
    assert square(500) == (500**2, False)
    """,
        flags=["-Wignore::DeprecationWarning"],
        OMP_NUM_THREADS="2",
    )


def test_the_extras_are_not_needed(run):
    script = """
    sys.modules["mpi4py"] = sys.modules["matplotlib"] = None
    import salvo
    a = salvo.Matrix.identity(block_sizes=[2])
    assert salvo.report()["ranks"] == 1
    try:
        a.spy()
        sys.exit("it has drawn")
    except ImportError as error:
        assert "extra `plot`" in error.__notes__[0]
    """
    run(script, prelude="import sys\n")
