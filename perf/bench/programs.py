"""Runs salvo and its peers."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.cases import Case

ROOT = Path(__file__).resolve().parents[2]
PEERS = ("dbm", "dbcsr")
# Open MPI's settings for root, and for more ranks than cores. Other MPIs ignore them.
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
}


@dataclass(frozen=True)
class Layout:
    ranks: int = 1
    threads: int = 1


@dataclass
class Outcome:
    figures: dict[str, Any]  # the JSON that the program printed
    peak_megabytes: float  # resident, in its largest process


def install(with_peers: bool) -> None:
    commands: list[list[Any]] = [
        [ROOT / "tools/run", "--version"],
        ["cmake", "--build", ROOT / "build", "--target", "salvo-banded"],
    ]
    if with_peers:
        commands.append([ROOT / "perf/peers/peer", "prefix"])
    for command in commands:
        if subprocess.run(as_words(command), stdout=subprocess.DEVNULL, check=False).returncode:
            sys.exit(f"{command[0]} failed. Installing the peers needs micromamba.")


def as_words(command: list[Any]) -> list[str]:
    return [str(word) for word in command]


def run(command: list[Any], layout: Layout, timeout: float | None = None) -> Outcome | None:
    """Returns None when the time runs out."""
    environment = os.environ | OPEN_MPI
    environment |= {
        "OMP_NUM_THREADS": str(layout.threads),
        "PEER_RANKS": str(layout.ranks),
        "SALVO_BACKEND": "cpu",
        "SALVO_REPORT": "off",
    }
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        words = as_words(command)
        process = subprocess.Popen(
            words, env=environment, stdout=out, stderr=err, start_new_session=True
        )
        signal.signal(signal.SIGALRM, lambda *_: os.killpg(process.pid, signal.SIGKILL))
        signal.setitimer(signal.ITIMER_REAL, timeout or 0)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        time_left, _ = signal.setitimer(signal.ITIMER_REAL, 0)
        if timeout and time_left == 0:
            return None
        out.seek(0)
        err.seek(0)
        if process.returncode != 0:
            sys.exit(f"{' '.join(words)} failed:\n{err.read()}")
        text = out.read()
    return Outcome(json.loads(text[text.index("{") :]), usage.ru_maxrss * 1024 / 1e6)


def run_ours(program: str, arguments: list[str], layout: Layout) -> Outcome:
    launcher = ["mpirun", "-n", layout.ranks] if layout.ranks > 1 else []
    outcome = run([*launcher, ROOT / "build/bin" / program, *arguments], layout)
    assert outcome
    return outcome


def run_salvo(case: Case, layout: Layout, *more: str) -> Outcome:
    return run_ours("salvo", [*case.salvo_arguments, *more, "--json", "-"], layout)


def run_peer(peer: str, case: Case, layout: Layout, timeout: float) -> Outcome | None:
    return run([ROOT / "perf/peers/peer", peer, *case.peer_arguments], layout, timeout)
