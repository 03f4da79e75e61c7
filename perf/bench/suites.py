"""Each suite takes one kind of measurement, and prints it as a Markdown table."""

import argparse
import csv
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median

from bench import cases
from bench.cases import Case
from bench.counts import ranks, traffic
from bench.programs import PEERS, ROOT, Layout, run_ours, run_salvo
from bench.race import Standings, lead, race
from bench.table import heading, row

ALONE, THREADS, RANKS = Layout(), Layout(threads=2), Layout(ranks=2)
TWENTY_SIZES = (1, 13, 4, 23, 2, 9, 32, 5, 17, 3, 26, 6, 14, 40, 7, 19, 10, 29, 8, 22)


def speeds(case: Case, standings: Standings) -> list[str | float]:
    found = [standings.get(program) for program in ("salvo", *PEERS)]
    return [
        "timed out" if not one else one.speed if case.by_rate else f"{1 / one.speed:.3g} s"
        for one in found
    ]


def run_race(
    case: Case, layouts: list[Layout], options: argparse.Namespace
) -> dict[Layout, Standings]:
    return race(case, layouts, options.turns, options.timeout, options.peer_turns)


def main_cases(options: argparse.Namespace) -> list[Case]:
    files = options.files or sorted((ROOT / "perf").glob("*.perf"))
    folders = [options.cp2k / name for name in cases.WATER_BLOCKS] if options.cp2k else []
    random = [cases.with_repeats(file, options.repeats, options.scratch) for file in files]
    return random + [cases.water(folder, options.scratch) for folder in folders]


def print_memory(results: dict[str, dict[Layout, Standings]]) -> None:
    heading("Peak resident MB", "salvo", "DBM", "DBCSR", "of the leaner peer's")
    for name, result in results.items():
        peaks = {program: one.peak_megabytes for program, one in result[ALONE].items()}
        leaner = min((peaks[peer] for peer in PEERS if peer in peaks), default=0)
        if leaner > 500:
            share = peaks["salvo"] / leaner
            row(f"`{name}`", peaks["salvo"], *(peaks.get(peer) for peer in PEERS), share)


def print_parallel(results: dict[str, dict[Layout, Standings]]) -> None:
    heading("Two cores", "speed-up, 2 threads", "lead", "speed-up, 2 ranks", "lead")
    gains: dict[Layout, list[float]] = {THREADS: [], RANKS: []}
    for name, result in results.items():
        cells = []
        for layout, found in gains.items():
            found.append(result[layout]["salvo"].speed / result[ALONE]["salvo"].speed)
            cells += [found[-1], lead(result[layout])]
        row(f"`{name}`", *cells)
    row("geometric mean", geometric_mean(gains[THREADS]), "", geometric_mean(gains[RANKS]), "")


def speed(options: argparse.Namespace) -> None:
    """the lead over the peers and the memory on one thread; with `parallel`, on two cores too"""
    layouts = [ALONE, THREADS, RANKS] if "parallel" in options.suites else [ALONE]
    heading("GFLOP/s, or seconds", "salvo", "DBM", "DBCSR", "lead")
    results = {}
    for case in main_cases(options):
        results[case.name] = run_race(case, layouts, options)
        alone = results[case.name][ALONE]
        row(f"`{case.name}`", *speeds(case, alone), lead(alone))
    if leads := [found for result in results.values() if (found := lead(result[ALONE]))]:
        row("geometric mean", "", "", "", geometric_mean(leads))
    print_memory(results)
    if THREADS in layouts:
        print_parallel(results)


def parallel(options: argparse.Namespace) -> None:
    """`speed`, also on two threads and on two ranks"""
    if "speed" not in options.suites:
        speed(options)


def edges(options: argparse.Namespace) -> None:
    """every block edge up to 128, and twenty sizes at once; writes --edges-csv"""
    path: Path = options.scratch / "edges.perf"
    leads = {}
    with options.edges_csv.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["edge", "salvo", *PEERS])
        for edge in options.edges:
            case = cases.generated(path, min(300, 1600 // edge) * edge, 0.2, [edge])
            standings = run_race(case, [ALONE], options)[ALONE]
            rates = [standings.get(program) for program in ("salvo", *PEERS)]
            table.writerow([edge, *(f"{one.speed:.3g}" if one else "" for one in rates)])
            file.flush()
            if found := lead(standings):
                leads[edge] = found
    mixed = run_race(
        cases.generated(path, 10 * sum(TWENTY_SIZES), 0.2, TWENTY_SIZES), [ALONE], options
    )
    heading("20 % of the blocks present", "lead")
    worst = min(leads, key=lambda edge: leads[edge])
    row(f"{len(leads)} edges, geometric mean", geometric_mean(leads.values()))
    row(f"the worst edge, {worst}", leads[worst])
    row("twenty sizes from 1 to 40", lead(mixed[ALONE]))


def types(options: argparse.Namespace) -> None:
    """single precision and complex numbers at edge 23"""
    rates: dict[str, list[float]] = {"double": [], "float": [], "complex double": []}
    for _ in range(options.turns):
        for element, found in rates.items():
            case = cases.generated(options.scratch / "types.perf", 2300, 0.3, [23], element)
            true_flops = 4 if "complex" in element else 1
            found.append(true_flops * run_salvo(case, ALONE).figures["gflops"])
    heading("Edge 23, 30 % present", "true GFLOP/s", "of double's")
    for element, found in rates.items():
        row(element, median(found), median(found) / median(rates["double"]))


def scaling(options: argparse.Namespace) -> None:
    """banded matrices of up to a million block rows; needs 8 GB"""
    heading("Block rows of a band", "seconds", "growth", "resident MB", "growth")
    before: list[float] = []
    for rows in (10**4, 10**5, 10**6):
        runs = [run_ours("salvo-banded", [str(rows)], ALONE) for _ in range(options.turns)]
        now = [median(run.figures["seconds"] for run in runs), runs[0].peak_megabytes]
        cells: list[str | float] = []
        for i, figure in enumerate(now):
            cells += [figure, figure / before[i] if before else ""]
        row(f"{rows:,}", *cells)
        before = now


SUITES: dict[str, Callable[[argparse.Namespace], None]] = {
    suite.__name__: suite for suite in (speed, parallel, traffic, ranks, edges, types, scaling)
}
NEED_PEERS = {"speed", "parallel", "edges"}
