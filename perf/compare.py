#!/usr/bin/env python3
"""Measures salvo beside DBM and DBCSR, and prints Markdown tables."""

import argparse
import tempfile
from pathlib import Path

from bench import programs
from bench.suites import NEED_PEERS, SUITES


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="suites:\n" + "\n".join(f"  {n:9} {suite.__doc__}" for n, suite in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("files", nargs="*", type=Path, help=".perf files for `speed` (default: those in perf/)")
    add(
        "--suites",
        nargs="+",
        choices=[*SUITES, "all"],
        default=["speed"],
        metavar="SUITE",
        help="those below, or all (default: speed)",
    )
    add("--cp2k", type=Path, help="a folder of CP2K's water matrices, to time S H")
    add("--turns", type=int, default=3, help="runs of each program on each case (default: 3)")
    add("--repeats", type=int, default=5, help="in each run of those files (default: 5)")
    add("--peer-turns", type=int, help="fewer of them for the peers")
    add("--timeout", type=float, default=120, help="seconds for one run of a peer")
    add("--edges", nargs="+", type=int, default=range(1, 129), help="(default: 1 to 128)")
    add("--edges-csv", type=Path, default=programs.ROOT / "build/edges.csv", help="for plot.py")
    options = parser.parse_args()
    options.peer_turns = min(options.peer_turns or options.turns, options.turns)
    options.suites = [name for name in SUITES if {name, "all"} & set(options.suites)]
    return options


def main() -> None:
    options = parse_arguments()
    programs.install(with_peers=not NEED_PEERS.isdisjoint(options.suites))
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        for name in options.suites:
            SUITES[name](options)


if __name__ == "__main__":
    main()
