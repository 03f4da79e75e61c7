#!/usr/bin/env python3
"""Times products of water's matrices from Python, from C and with SciPy, and prints tables.

It needs the package salvo, and salvo-water from a build of the same source.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import salvo

EPS = 1e-6  # salvo-water's

# SciPy's BSR needs blocks of one size, and so gets a molecule's.
MOLECULE_EDGES = {"xx-6": 6, "sh-4-1-1": 6, "sh-23": 23}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE:CELLS", default=["xx-6:2", "sh-4-1-1:2", "sh-23:1"])
    add("--water", type=Path, default=Path(__file__).parents[1] / "build/bin/salvo-water")
    add("--turns", type=int, default=15, help="of C and of Python, one after the other")
    add("--repeats", type=int, default=5, help="in each turn")
    return parser.parse_args()


def seconds_of(call: Callable[[], object], repeats: int) -> list[float]:
    """Each includes freeing the result, which the C call does too, for the old C."""
    found = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        found.append(time.perf_counter() - start)
    return found


def water(options: argparse.Namespace, *arguments: object) -> str:
    command = [str(word) for word in (options.water, *arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def seconds_in_c(options: argparse.Namespace, case: str, cells: str) -> float:
    lines = water(options, cells, case, "--repeat", options.repeats).splitlines()
    header, *_, repeated = ([cell.strip() for cell in r.split("|")] for r in lines if "|" in r)
    return float(repeated[header.index("seconds")])


def inside_salvo() -> float:
    return float(salvo.report()["timers"]["salvo_multiply"]["total_seconds"])


def beside_c(
    options: argparse.Namespace, case: str, cells: str, product: Callable[[], object]
) -> list[str]:
    c, python, outside, inside = [], [], 0.0, 0.0
    for _ in range(options.turns):
        c.append(seconds_in_c(options, case, cells))
        product()  # salvo-water does not count its first call either
        before = inside_salvo()
        turn = seconds_of(product, options.repeats)
        inside += inside_salvo() - before
        python.append(statistics.median(turn))
        outside += sum(turn)
    low, middle, high = statistics.quantiles([p / q for p, q in zip(python, c, strict=True)])
    return [
        *(f"{1e3 * statistics.median(seconds):.1f}" for seconds in (c, python)),
        f"{middle:.3f} ({low:.3f} to {high:.3f})",
        f"{outside / inside:.4f}",
    ]


def beside_scipy(a: salvo.Matrix, b: salvo.Matrix, edge: int) -> list[str]:
    csr: Any = a.to_scipy(), b.to_scipy()
    bsr = [array.tobsr((edge, edge)) for array in csr]
    exact = bsr[0] @ bsr[1]
    for eps, allowed in (0, 1e-12), (EPS, 2 * EPS):
        if abs(salvo.multiply(a, b, eps=eps).to_scipy() - exact).max() > allowed:
            raise SystemExit(f"WRONG: the product with eps = {eps} differs from SciPy's")
    calls = [lambda: a @ b, lambda: csr[0] @ csr[1], lambda: bsr[0] @ bsr[1]]
    return [f"{1e3 * statistics.median(seconds_of(call, 3)):.1f}" for call in calls]


def measure(options: argparse.Namespace, case: str, cells: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        water(options, cells, case, "--write", folder)
        a, b = (salvo.read(Path(folder, f"{case}.{side}.dbcsr")) for side in "ab")
    if case.startswith("xx"):
        b = a  # as in C, where the norms are then found once
    return [
        f"`{case}`",
        str(a.shape[0]),
        *beside_c(options, case, cells, lambda: salvo.multiply(a, b, eps=EPS)),
        *beside_scipy(a, b, MOLECULE_EDGES[case]),
    ]


def main() -> None:
    options = parse_arguments()
    print(f"Back end: {salvo.default_context().backend}. Times are in ms.\n")
    columns = ["Case", "Rows", "C", "Python", "Python / C", "Python / its C call"]
    columns += ["`a @ b`", "SciPy's CSR", "SciPy's BSR"]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for word in options.cases:
        print("|", " | ".join(measure(options, *word.split(":"))), "|", flush=True)


if __name__ == "__main__":
    main()
