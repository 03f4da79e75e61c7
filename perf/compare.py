#!/usr/bin/env python3
"""Measures salvo beside DBM and DBCSR, and prints a Markdown table.

The three take turns on each case, several times, so that a machine whose speed drifts treats them
alike. Each figure is the median of those turns, each of which is the median of its repeats.
"""

import argparse
import json
import lzma
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SALVO = ROOT / "build/bin/salvo"
PEER = ROOT / "perf/peers/peer"
PEERS = ("dbm", "dbcsr")
EPS = "1e-6"
REAL_SETS = {
    "water32-dzvp": "blocks.txt",
    "water864-szv": "blocks.txt",
    "water2048-szv": "molecules.txt",
}


@dataclass
class Case:
    name: str
    salvo_arguments: list[str]
    peer_arguments: list[str]
    # The peers draw random patterns of their own, so those cases compare rates, not times.
    key: str


def perf_case(path: Path) -> Case:
    return Case(path.stem, ["perf", str(path)], [str(path)], "gflops")


def real_case(folder: Path, scratch: Path) -> Case:
    files = []
    for letter in "SH":
        files.append(str(scratch / f"{folder.name}.{letter}.csr"))
        with lzma.open(next(folder.glob(f"{letter}.*.xz"))) as packed, open(files[-1], "wb") as out:
            shutil.copyfileobj(packed, out)
    blocks = str(folder / REAL_SETS[folder.name])
    ours = ["multiply", *files, "--blocks", blocks, "--eps", EPS, "--repeat", "3"]
    return Case(folder.name, ours, [*files, blocks, EPS], "seconds")


def measure(program: str, case: Case, options: argparse.Namespace) -> float | None:
    """Returns None when a peer runs out of time."""
    environment = os.environ | {
        "OMP_NUM_THREADS": str(options.threads),
        "PEER_RANKS": str(options.ranks),
        "SALVO_REPORT": "off",
    }
    if program == "salvo":
        launcher = ["mpirun", "--bind-to", "none", "-n", str(options.ranks)]
        command = [str(SALVO), *case.salvo_arguments, "--json", "-"]
        command = launcher + command if options.ranks > 1 else command
    else:
        command = [str(PEER), program, *case.peer_arguments]
    with subprocess.Popen(
        command,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            out, err = process.communicate(timeout=None if program == "salvo" else options.timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return None
    if process.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{err}")
    return float(json.loads(out[out.index("{") :])[case.key])


def compare(case: Case, options: argparse.Namespace) -> float | None:
    """Prints the case's row, and returns how many times faster salvo is than the faster peer."""
    samples: dict[str, list[float]] = {program: [] for program in ("salvo", *PEERS)}
    for turn in range(options.turns):
        for program, values in samples.items():
            if len(values) == turn and (value := measure(program, case, options)) is not None:
                values.append(value)
    medians = {program: statistics.median(values) for program, values in samples.items() if values}
    ratios = [medians["salvo"] / medians[peer] for peer in PEERS if peer in medians]
    lead = min((r if case.key == "gflops" else 1 / r for r in ratios), default=None)
    cells = [f"{medians[name]:.3g}" if name in medians else "timed out" for name in samples]
    print(f"| `{case.name}` | {' | '.join(cells)} | {f'{lead:.2f}' if lead else '-'} |", flush=True)
    return lead


def table(title: str, cases: list[Case], options: argparse.Namespace) -> None:
    if not cases:
        return
    print(f"\n| {title} | salvo | DBM | DBCSR | salvo's lead |\n|---|---|---|---|---|", flush=True)
    leads = [lead for case in cases if (lead := compare(case, options))]
    if leads:
        print(f"| geometric mean | | | | {statistics.geometric_mean(leads):.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help=".perf files (default: those in perf/)")
    parser.add_argument("--cp2k", type=Path, help="a folder of CP2K's water matrices, to time S H")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--timeout", type=float, default=120, help="seconds for one run of a peer")
    options = parser.parse_args()

    for setup in ([str(ROOT / "tools/run"), "--version"], [str(PEER), "prefix"]):
        if subprocess.run(setup, stdout=subprocess.DEVNULL, check=False).returncode != 0:
            sys.exit(f"{setup[0]} failed. Installing the peers needs micromamba.")
    print(f"{options.ranks} rank(s) of {options.threads} thread(s), {options.turns} turns")
    files = options.files or sorted((ROOT / "perf").glob("*.perf"))
    table("GFLOP/s", [perf_case(path) for path in files], options)
    if options.cp2k:
        with tempfile.TemporaryDirectory() as scratch:
            cases = [real_case(options.cp2k / name, Path(scratch)) for name in REAL_SETS]
            table(f"S·H at ε = {EPS}, seconds", cases, options)


if __name__ == "__main__":
    main()
