"""Suites that count bytes, messages and memory, which is exact with more ranks than cores."""

import argparse
import subprocess
from pathlib import Path

from bench import cases
from bench.programs import ROOT, Layout, run_ours, run_salvo
from bench.table import heading, row

CELLS = 4
OCCUPIED = 4 * 32 * CELLS**3
BAND_ROWS_PER_RANK = 4000


def traffic(options: argparse.Namespace) -> None:
    """the bytes that a square product and a tall one send, on up to 16 ranks"""
    heading("`b13-occ30`", "MB sent", "of (q - 1)·A + (p - 1)·B")
    case = cases.from_file(ROOT / "perf/b13-occ30.perf")
    for p, q in ((2, 2), (3, 2), (7, 1), (4, 4)):
        figures = run_salvo(case, Layout(ranks=p * q), "--repeat", "1").figures
        panels = 8 * ((q - 1) * figures["elements_a"] + (p - 1) * figures["elements_b"])
        sent = figures["bytes_sent"]
        row(f"{p} x {q} ranks", sent / 1e6, sent / panels)

    heading("Cᵀ·Y", "MB sent", "of (p - 1)·result + (q - 1)·C")
    rows, columns = 23_000, 230
    for p, q in ((4, 1), (16, 1), (2, 2), (8, 2), (4, 4)):
        case = cases.overlap(options.scratch / "overlap.perf", q, rows, columns, 23)
        sent = run_salvo(case, Layout(ranks=p * q), "--repeat", "1").figures["bytes_sent"]
        row(
            f"{p} x {q} ranks",
            sent / 1e6,
            sent / (8 * columns * ((p - 1) * columns + (q - 1) * rows)),
        )


def water_row(name: str, count: int, *arguments: str | Path) -> None:
    words = [*map(str, arguments), "--eps", cases.EPS, "--json", "-"]
    figures = run_ours("salvo", words, Layout(ranks=count)).figures
    each = count * figures["multiplies"]
    row(
        name,
        str(count),
        f"{figures['grid_rows']} x {figures['grid_cols']}",
        figures["bytes_sent"] / each / 1e6,
        figures["messages_sent"] / each,
        figures["all_bytes_sent"] / 1e9,
        count * figures["flop_max_rank"] / sum(figures["flop_by_provider"].values()),
        figures["memory"]["host"]["peak_used"] / 1e6,
    )


def ranks(options: argparse.Namespace) -> None:
    """water and a band on up to 64 ranks; needs 8 GB"""
    folder: Path = options.scratch
    for command in (
        ["cmake", "--build", ROOT / "build", "--target", "salvo-water"],
        [ROOT / "build/bin/salvo-water", "--write", folder, str(CELLS), "xx-6", "density-6"],
    ):
        subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=True)
    heading("Water", "ranks", "grid", "MB", "messages", "GB in all", "busiest", "pool MB")
    x, s, h = (folder / f"{name}.dbcsr" for name in ("xx-6.a", "density-6.a", "density-6.b"))
    for count in (4, 8, 16, 32, 64):
        water_row("X·X, five times", count, "multiply", x, x, "--repeat", "5")
    water_row("density matrix", 32, "density", h, s, "--occupied", str(OCCUPIED))

    heading("Ranks for a band", "pool MB, by default", "with domains")
    for count in (4, 16, 36, 64):
        rows = str(count * BAND_ROWS_PER_RANK)
        runs = [
            run_ours("salvo-banded", [rows, *more], Layout(count)) for more in ([], ["domains"])
        ]
        row(str(count), *(run.figures["peak_used"] / 1e6 for run in runs))
